export function progress(text) {
  console.error(`[${String(Math.round(performance.now() / 1000)).padStart(4)} s] ${text}`);
}

function table(rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const line = (cells) => `| ${cells.map((cell) => `${cell ?? ''}`.replace(/[|\s]+/g, ' ')).join(' | ')} |`;
  const body = rows.map((row) => columns.map((column) => row[column]));
  return [columns, columns.map(() => '---'), ...body].map(line).join('\n');
}

function resultRow({ measure, result, floor = '', target = '', isMet = false }) {
  const verdict = isMet ? 'met' : '**missed**';
  return { Measure: measure, Result: result, Floor: floor, Target: target, Verdict: target ? verdict : '' };
}

/** Collects the figures, and lays them out as Markdown. */
export class Report {
  #real = [];
  #simulated = [];
  #runs = [];
  #comparisons = new Map();
  #tenantRuns = [];
  #automationGrowth = [];
  #automationRuns = [];

  /** A row without a target is there to explain the others. */
  add(row) {
    progress(`  ${row.measure}: ${row.result}`);
    this.#real.push(resultRow(row));
  }

  addSimulated(row) {
    progress(`  ${row.measure}: ${row.result}`);
    this.#simulated.push(resultRow(row));
  }

  /** One way to do the job that the title names, as cells by heading. */
  addComparison(title, cells) {
    progress(`  ${Object.values(cells).join(', ')}`);
    this.#comparisons.set(title, [...(this.#comparisons.get(title) ?? []), cells]);
  }

  /** One growth run, as cells by heading. */
  addRun(cells) {
    progress(`  ${Object.values(cells).join(', ')}`);
    this.#runs.push(cells);
  }

  /** One tenant's job at one size, as cells by heading. */
  addTenantRun(cells) {
    progress(`  ${Object.values(cells).join(', ')}`);
    this.#tenantRuns.push(cells);
  }

  addAutomationGrowth(row) {
    const { Floor: _floor, ...cells } = resultRow(row);
    this.#automationGrowth.push(cells);
  }

  /** So many automations, as cells by heading. */
  addAutomationRun(cells) {
    progress(`  ${Object.values(cells).join(', ')}`);
    this.#automationRuns.push(cells);
  }

  tables() {
    const titled = (title, rows) => (rows.length > 0 ? [`### ${title}`, table(rows)] : []);
    const simulated = this.#simulated.map(({ Floor: _floor, ...row }) => row);
    return [
      ...titled('Real nodes', this.#real),
      ...[...this.#comparisons].flatMap(([title, rows]) => titled(title, rows)),
      ...titled('One tenant beside a bystander', this.#tenantRuns),
      ...titled('Many automations, simulated API server', this.#automationGrowth),
      ...titled('Many automations, simulated API server: each run', this.#automationRuns),
      ...titled('Simulated nodes, real API server', simulated),
      ...titled('Simulated nodes, real API server: each run', this.#runs),
    ];
  }
}
