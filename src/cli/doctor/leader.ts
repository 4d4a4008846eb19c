import type { ControllerState } from '../cluster/controller-state.ts';
import { about, type Finding } from './finding.ts';

export function judgeLeader({ leader, restarts: outage }: ControllerState): Finding {
  const { ok, fail, skip } = about('controller');
  if (!outage) return ok(`${leader} is the leader`);
  const { text, remedy } = outage;
  return outage.isCertain ? fail(`${text}, so no restart makes progress`, remedy) : skip(text, remedy);
}
