// Measures the operator on the cluster that `hack/cluster run` has put us in. See README.md in this folder.
import { parseArgs } from 'node:util';
import { installChart, isInstalled } from '../test/support/chart.ts';
import { measureAutomationGrowth } from './automations/measure.ts';
import { describeSetting } from './machine.ts';
import { measureAdmission } from './real/admission.ts';
import { measureAutomations } from './real/automations.ts';
import { measureBackOff, measureEdits } from './real/back-off.ts';
import { measureBurst } from './real/burst.ts';
import { measureHooks } from './real/hooks.ts';
import { measureIdle } from './real/idle.ts';
import { measureLatency } from './real/latency.ts';
import { measureReload } from './real/reload.ts';
import { measureDrain, measureService } from './real/service.ts';
import { progress, Report } from './report.ts';
import { FULL, SMALL } from './scale.ts';
import { Fleet } from './simulated/fleet.ts';
import { measureBystanders, measureRequests, measureRollouts } from './simulated/growth.ts';
import { measureTenants } from './tenants/measure.ts';

const REAL = {
  backoff: measureBackOff,
  latency: measureLatency,
  admission: measureAdmission,
  drain: measureDrain,
  edits: measureEdits,
  service: measureService,
  reload: measureReload,
  burst: measureBurst,
  hooks: measureHooks,
  idle: measureIdle,
  automations: measureAutomations,
};
const SIMULATED = { bystanders: measureBystanders, requests: measureRequests, rollouts: measureRollouts };
const SECTIONS = { ...REAL, tenants: measureTenants, 'automation-growth': measureAutomationGrowth, ...SIMULATED };
const GROUPS = { real: Object.keys(REAL), simulated: Object.keys(SIMULATED) };

const USAGE = `Usage: make bench ARGS="[--small] [SECTION...]"
  real       ${GROUPS.real.join(' ')}
  simulated  ${GROUPS.simulated.join(' ')}
tenants and automation-growth are sections outside both groups.
Name sections or groups; the default is all. --small only shows that they run.`;

function readArguments() {
  try {
    const { values, positionals } = parseArgs({ allowPositionals: true, options: { small: { type: 'boolean' } } });
    const named = positionals.flatMap((name) => (Object.hasOwn(GROUPS, name) ? GROUPS[name] : name));
    const unknown = named.find((name) => !Object.hasOwn(SECTIONS, name));
    if (unknown !== undefined) throw new Error(`there is no section "${unknown}"`);
    const chosen = Object.keys(SECTIONS).filter((name) => named.length === 0 || named.includes(name));
    return { chosen, scale: values.small ? SMALL : FULL };
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    return process.exit(2);
  }
}

const { chosen, scale } = readArguments();
if (!(await isInstalled())) {
  progress('installing the chart');
  await installChart();
}
const setting = await describeSetting();
const report = new Report();
const fleet = new Fleet(scale);
const durations = [];

/** A section that fails does not cost the others' figures. */
async function run(name) {
  if (!chosen.includes(name)) return;
  progress(name);
  const startMs = performance.now();
  try {
    await SECTIONS[name]({ scale, report, fleet });
  } catch (error) {
    console.error(error);
    report.add({ measure: `Section \`${name}\``, result: `FAILED: ${error.message}` });
    process.exitCode = 1;
  }
  durations.push(`${name} ${Math.round((performance.now() - startMs) / 1000)} s`);
}

// The first is three minutes of waiting, with too few restarts to move the second's medians.
const sideBySide = ['backoff', 'latency'];
await Promise.all(sideBySide.map(run));
for (const name of Object.keys(SECTIONS)) if (!sideBySide.includes(name)) await run(name);

const caveat = scale === SMALL ? ['**Small scale: these figures show only that the benchmark runs.**'] : [];
const duration = `The run took ${(performance.now() / 60_000).toFixed(1)} minutes: ${durations.join(', ')}.`;
console.log([...caveat, setting, ...report.tables(), duration].join('\n\n'));
await fleet.dispose();
// A section that failed may have left waits behind.
process.stdout.write('', () => process.exit());
