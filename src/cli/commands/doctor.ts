import { ignoring } from '../../kube/errors.ts';
import type { Pod } from '../../kube/resources.ts';
import { readControllerState } from '../cluster/controller-state.ts';
import { explain } from '../cluster/failure.ts';
import { checkNamespace } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { checkExists, podsOfTopic, readTopic } from '../cluster/topic.ts';
import { checkAutomations } from '../doctor/automations.ts';
import { checkReplacing, checkSecrets } from '../doctor/controller-rights.ts';
import { checkDaemons } from '../doctor/daemons.ts';
import { about, findingLines, type Finding } from '../doctor/finding.ts';
import { checkApi, checkOpenKruise, judgeLeader, locateInstall } from '../doctor/install.ts';
import { checkPod, judgeWorkload, sampleOf } from '../doctor/pod.ts';
import { checkRights } from '../doctor/rights.ts';
import { checkWebhook } from '../doctor/webhook.ts';
import { CliError, EXIT } from '../exit.ts';
import type { Verb } from '../verb.ts';

export const doctorVerb: Verb = {
  name: 'doctor',
  usage: '[POD | KIND/NAME]',
  description: 'Check the operator, your rights and a workload, and say what to fix',
  help: `
Examples:
  # The operator, and your rights and automations in a namespace
  kubectl crr doctor -n shop

  # Also whether a Pod or a workload can be restarted and drained
  kubectl crr doctor web-0
  kubectl crr doctor deploy/web

It exits 1 if it finds a problem, and 0 if there are only warnings.`,
  async run(words, _, connect, io) {
    const findings = await examine(words, await connect());
    io.stdout.lines(findingLines(findings, io.stdout.width));
    return findings.some(({ level }) => level === 'fail') ? EXIT.failed : EXIT.succeeded;
  },
};

async function examine(words: string[], session: Session): Promise<Finding[]> {
  const { pods, workload, skipped = [] } = await readSubject(words, session);
  const pod = sampleOf(pods);
  const nodeNames = [...new Set(pods.flatMap(({ spec }) => spec.nodeName ?? []))];
  const api = await checkApi(session.client);
  const openKruise = orFailure('OpenKruise', checkOpenKruise(session));
  // Every other check would fail for the same cause.
  if (api.level === 'fail') return [api, ...(await openKruise)];
  const [install] = await Promise.all([locateInstall(session.client), checkNamespace(session)]);

  const controller = readControllerState(session);
  const automations = controller.then((state) => checkAutomations(session, state.automations));
  const checks = await Promise.all([
    openKruise,
    orFailure('webhook', checkWebhook(session, install)),
    controller.then(judgeLeader),
    orFailure('daemons', checkDaemons(session, install, nodeNames.length > 0 ? nodeNames : undefined)),
    orFailure('your rights', checkRights(session)),
    orFailure('automations', automations),
    orFailure('replacePods', checkReplacing(session, install)),
    Promise.resolve(workload ? [judgeWorkload(workload, pods, session.kubectl)] : []),
    pod ? orFailure('Pod', checkPod(session, pod)) : [],
    pod ? orFailure('Secrets', checkSecrets(session, install, pod)) : [],
  ]);
  return [api, ...checks.flat(), ...skipped];
}

async function readSubject(
  words: string[],
  session: Session,
): Promise<{ pods: Pod[]; workload?: string; skipped?: Finding[] }> {
  if (words.length === 0) return { pods: [] };
  const topic = await readTopic(words, session);
  if (topic.kind !== 'Pod' && topic.kind !== 'Workload') {
    const hint = `For ${topic.reference}, see ${session.kubectl`crr status ${topic.reference}`}`;
    throw new CliError('doctor takes a Pod or a workload', hint);
  }
  const pods = await podsOfTopic(topic, session).catch(ignoring(403));
  if (!pods) {
    const skipped = about(topic.reference).skip('you may not read it, or its Pods', 'ask for the rights named above');
    return { pods: [], skipped: [skipped] };
  }
  if (pods.length === 0) await checkExists(topic, session);
  return { pods, workload: topic.kind === 'Workload' ? topic.reference : undefined };
}

/** Turns a check's error into a finding, so that one failed call does not hide the other checks' results. */
function orFailure(topic: string, check: Promise<Finding[]>): Promise<Finding[]> {
  return check.catch((error: unknown) => {
    const { message, hint = 'check the API server, and run doctor again' } = explain(error);
    return [about(topic).fail(`the check broke off: ${message}`, hint)];
  });
}
