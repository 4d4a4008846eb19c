// Containers that write down what happens to them, in a folder that the test reads: see Sandbox.witness.
import { BUSYBOX, IMAGE } from './cluster.ts';

/** Shell: `say TEXT` appends "UPTIME POD CONTAINER TEXT" to the log. */
const SAY = 'say() { read up _ </proc/uptime; echo "$up$born $POD $NAME $*" >>/witness/log; }';
/**
 * Shell: says "start", with the kernel's time for the birth of the process after a slash. On a busy machine a shell can
 * get its first turn seconds after Kubernetes has, rightly, reported it as running.
 */
const SAY_START = 'read stat </proc/$$/stat; set -- $stat; born=/${22}; say start; born=';
/** Shell: $n is the number of this instance, from 1. */
const COUNT = 'f=/witness/$POD.$NAME; n=$(cat $f 2>/dev/null || echo 0)';

// The kubelet reads $$ as $, and $(...) as a variable.
const literal = (script) => script.replaceAll('$', '$$$$');

/** For exec hooks and probes. It may use `say` and `$n`. */
export const shell = (script) => ({ exec: { command: ['sh', '-c', `${SAY}; ${COUNT}; ${script}`] } });

/** A preStop hook that says "hook", and "hook-end" after `then`. */
export const execHook = (then = ':') => ({ preStop: shell(`say hook; ${then}; say hook-end`) });

function witnessed(name, fields) {
  return {
    name,
    ...fields,
    env: [
      { name: 'NAME', value: name },
      { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
      ...(fields.env ?? []),
    ],
    volumeMounts: [{ name: 'witness', mountPath: '/witness' }, ...(fields.volumeMounts ?? [])],
  };
}

/**
 * Says "start", then "term" on SIGTERM and "exit" when it goes. `onStart` and `onTerm` are shell, and may use `$n`.
 * With `ignoresTerm` only SIGKILL ends it. Other options are fields of the container.
 */
export function container(name, { onStart = ':', onTerm = ':', ignoresTerm = false, ...fields } = {}) {
  const leave = ignoresTerm ? ':' : `${onTerm}; say exit; exit 0`;
  const script = [
    SAY,
    `${COUNT}; n=$((n + 1)); echo $n >$f`,
    `on_term() { say term; ${leave}; }; trap on_term TERM`,
    SAY_START,
    onStart,
    'while :; do sleep 3600 & wait $!; done',
  ].join('\n');
  return witnessed(name, { image: BUSYBOX, command: ['sh', '-c', literal(script)], ...fields });
}

export const sidecar = (name, options) => container(name, { ...options, restartPolicy: 'Always' });

/** Like `container`, but it runs JavaScript that may call `say`. It says "start" when the script calls `started`. */
export function nodeContainer(name, script, fields = {}) {
  const prelude = `
    const fs = require('fs'), { POD, NAME } = process.env;
    const say = (text) => fs.appendFileSync('/witness/log', [parseFloat(fs.readFileSync('/proc/uptime')), POD, NAME, text].join(' ') + '\\n');
    const started = () => say('start');
    let onTerm = () => process.exit(0);
    process.on('SIGTERM', () => { say('term'); onTerm(); });`;
  return witnessed(name, {
    image: IMAGE,
    args: ['-e', literal(prelude + script)],
    securityContext: { runAsUser: 0 },
    ...fields,
  });
}

/** Ready for the first instance only. */
export const READY_ONLY_AT_FIRST = { readinessProbe: { ...shell('[ $n = 1 ]'), periodSeconds: 2, timeoutSeconds: 10 } };

/** Also serves as a workload's template. `gated` uses the label; other options are fields of the spec. */
export function pod(name, containers, { gated = false, labels = {}, annotations, ...spec } = {}) {
  return {
    metadata: {
      name,
      ...(annotations && { annotations }),
      labels: { ...labels, ...(gated && { 'crr-operator.dev/readiness-gate': 'enabled' }) },
    },
    spec: { containers, automountServiceAccountToken: false, enableServiceLinks: false, ...spec },
  };
}
