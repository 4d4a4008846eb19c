import type { Static } from 'typebox';
import type { condition } from './schema/fields.ts';

export type Condition = Static<typeof condition>;

export interface Cause<Reason extends string = string> {
  reason: Reason;
  message: string;
}
