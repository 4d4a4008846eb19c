import type { KubeClient } from '../../kube/client.ts';
import { matchKinds, servedKinds, type ServedKind } from '../../kube/kinds.ts';
import { groupOf, type Resource } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { CliError } from '../exit.ts';
import { builtInKind } from '../input/reference.ts';
import { nearest } from '../input/suggest.ts';

/** Undefined if the cluster serves no such kind. Pods and the built-in workloads cost no call. */
export async function findKind(client: KubeClient, text: string): Promise<Resource | undefined> {
  const builtIn = builtInKind(text);
  const matches = builtIn ? [builtIn] : matchKinds(await servedKinds(client), text);
  if (matches.length < 2) return matches[0];
  // kubectl would pick one of the groups, but a wrong guess here restarts the wrong Pods.
  const choices = matches.map((kind) => `${kind.plural}.${groupOf(kind)}`);
  throw new CliError(`${quote(text)} names several kinds in this cluster`, `Write one of: ${choices.join(', ')}.`);
}

export async function mustFindKind(client: KubeClient, text: string): Promise<Resource> {
  const found = await findKind(client, text);
  if (found?.kind === 'CronJob' && groupOf(found) === 'batch') {
    throw new CliError("a CronJob's Pods belong to its Jobs", 'Name one as job/NAME, or choose the Pods with -l.');
  }
  if (found) return found;
  const similar = nearest(text, ['pod', ...(await servedKinds(client)).flatMap(spellingsOf)]);
  throw new CliError(
    `this cluster has no workload kind ${quote(text)}`,
    similar ? `Did you mean ${similar}?` : 'Give Pods, or a kind that owns Pods, such as deploy, sts or ds.',
  );
}

function spellingsOf({ kind, plural, shortNames }: ServedKind): string[] {
  return [kind.toLowerCase(), plural, ...shortNames];
}
