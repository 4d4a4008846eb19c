// What a restart would harm or wait for. Admission, the plugin's dry run and `doctor` all take their warnings from here.
//
// A new warning goes in the file for the facts that it needs:
//
//   pod.ts           one Pod and the request. Admission gives these for all three kinds.
//   surroundings.ts  also a Pod's budgets, Services or queue. Admission gives these for rollouts and automations. For a
//                    request the plugin does, with the user's own rights.
//   traffic.ts       the part of that which Services decide: probes, cloud load balancers, the drain.
//   run.ts, pace.ts  all the Pods of a run: what it skips, and what holds it up.
//   automation.ts    what an automation follows.
//   failure.ts       the reason of a failure that has happened.
//
// Name no Pod in the first four. A run's Pods then yield equal warnings, and each is shown once.
import { say, type Message } from './message.ts';

export interface Advice {
  /** Programs go by this, and never by the words. */
  code: string;
  /** The field to change, if there is one. */
  field?: string;
  message: Message;
  remedy?: Message;
}

/** The first field that the words name becomes the advice's `field`. */
export function advise(code: string, message: Message, remedy?: Message): Advice {
  const field = [remedy ?? [], message].flat().find((part) => typeof part !== 'string')?.field;
  return { code, field, message, remedy };
}

export function withRemedy({ message, remedy }: Pick<Advice, 'message' | 'remedy'>): Message {
  return remedy ? say`${message}; ${remedy}` : message;
}
