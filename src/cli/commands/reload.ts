import { EXIT_CODES_HELP } from '../exit.ts';
import { reloadFlags } from '../flags.ts';
import type { RestartFlags } from '../restart/selection.ts';
import type { Verb } from '../verb.ts';
import { restart, restartVerb } from './restart.ts';

export const reloadVerb: Verb<RestartFlags> = {
  name: 'reload',
  usage: restartVerb.usage,
  description: 'Make running containers read their files again, and wait for the result',
  help: `
Examples:
  # Each container with an annotation reload.crr-operator.dev/CONTAINER
  kubectl crr reload deploy/web

  # A signal needs no annotation
  kubectl crr reload web-0 -c proxy --signal HUP

  # See how each Pod would be checked and reloaded, and change nothing
  kubectl crr reload deploy/web --dry-run=server

It waits for the new ConfigMap and Secret files, and runs the Pod's check first.
A success does not prove that the program took the files. --timeout and Ctrl-C
stop the waiting, not the reload.
${EXIT_CODES_HELP.replace('restart', 'reload')}`,
  flags: reloadFlags,
  run: (words, flags, connect, io) => restart(words, { ...flags, isReload: true }, connect, io),
};
