import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import {
  checkExecCredentialPluginPolicy,
  type ExecCredentialPluginPolicy,
} from '@kubernetes/client-node/dist/exec_credential_policy.js';
import { parseAllDocuments } from 'yaml';
import { messageOf } from '../../kube/text.ts';
import { CliError } from '../exit.ts';

type Preference = ExecCredentialPluginPolicy & { apiVersion?: string; kind?: string };

const VERSION = /^kubectl\.config\.k8s\.io\/(v1alpha1|v1beta1|v1)$/;

/** The program to start for a credential plugin. It throws if the policy in the user's kuberc forbids that plugin. */
export function permittedCommand(command: string, env: NodeJS.ProcessEnv): string {
  const file = env.KUBERC || join(env.HOME || homedir(), '.kube', 'kuberc');
  if (env.KUBERC === 'off' || env.KUBECTL_KUBERC === 'false' || !(env.KUBERC || existsSync(file))) return command;
  try {
    return checkExecCredentialPluginPolicy(policyIn(readFileSync(file, 'utf8')), command, env);
  } catch (error) {
    throw new CliError(`the kuberc ${file} keeps the login from running: ${messageOf(error)}`, 'Edit that file.');
  }
}

/** Like kubectl, this takes the first document that it understands. client-node's reader refuses many such files. */
function policyIn(text: string): Preference | undefined {
  const preference = parseAllDocuments(text, { version: '1.1', uniqueKeys: false, logLevel: 'silent' })
    .map((document) => (document.errors.length > 0 ? null : (document.toJS() as Preference | null)))
    .find((entry) => entry?.kind === 'Preference' && VERSION.test(entry.apiVersion ?? ''));
  // kubectl goes on without a file that it cannot read. That is safe only if the file forbids nothing.
  if (!preference && /^[^#\n]*credentialPluginPolicy/m.test(text))
    throw new Error('it has a credentialPluginPolicy, but is not valid YAML of the kind Preference');
  return preference ?? undefined;
}
