import { CRDS, findConflicts, OPENKRUISE_CONFIGURATION, REQUEST_CRD } from '../../domain/openkruise.ts';
import { ignoring } from '../../kube/errors.ts';
import { MUTATING_CONFIGURATIONS } from '../../kube/resources.ts';
import type { Session } from '../cluster/session.ts';
import { about, type Finding } from './finding.ts';

/** Finds nothing for a caller who may not read these objects, as most users may not. */
export async function checkOpenKruise({ client }: Session): Promise<Finding[]> {
  const [crd, configuration] = await Promise.all([
    client.get(CRDS, REQUEST_CRD).catch(ignoring(403)),
    client.get(MUTATING_CONFIGURATIONS, OPENKRUISE_CONFIGURATION).catch(ignoring(403)),
  ]);
  return findConflicts(crd, configuration).map(({ problem, remedy }) => about('OpenKruise').fail(problem, remedy));
}
