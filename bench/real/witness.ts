import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { run, until } from '../../test/support/cluster.ts';

/** Shell: sends a word to the benchmark. It starts no process, and a write this short is never split. */
export const tell = (word) => `echo "$POD $NAME ${word}" >/witness/fifo`;

/** Reads what containers tell through a FIFO, and notes when it came. Their own clock has only 10 ms steps. */
export class Witness {
  #heard = new Map();
  #pipe;

  static async open(dir) {
    await run('mkfifo', [`${dir}/fifo`]);
    const witness = new Witness();
    // Open for writing too, or it would end with the first writer.
    const fd = openSync(`${dir}/fifo`, constants.O_RDWR | constants.O_NONBLOCK);
    witness.#pipe = new Socket({ fd, readable: true, writable: false });
    createInterface({ input: witness.#pipe }).on('line', (line) => witness.#heard.set(line, performance.now()));
    return witness;
  }

  /** Resolves to the time at which a container last told this, waiting until it has done so after `sinceMs`. */
  heard(pod, container, word, sinceMs = 0) {
    const line = `${pod} ${container} ${word}`;
    const find = () => this.#heard.get(line) > sinceMs && this.#heard.get(line);
    return until(`"${line}"`, find, { everyMs: 100, timeoutMs: 300_000 });
  }

  close() {
    this.#pipe.destroy();
  }
}
