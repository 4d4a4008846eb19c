// Keeps what a violation needs for its diagnosis. The faults replace the operator's Pods, and their logs go with them.
import { appendFileSync, closeSync, cpSync, fstatSync, globSync, mkdirSync } from 'node:fs';
import { openSync, readSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { CLUSTER_DIR, OPERATOR_NAMESPACE } from '../../support/cluster.ts';

const MAX_KEPT_VIOLATIONS = 50;

/** Reads each byte of a growing file once, also after the file is deleted. */
export class Tail {
  #offset = 0;

  constructor(path) {
    this.fd = openSync(path, 'r');
  }

  /** The whole lines that are new. */
  read() {
    const buffer = Buffer.alloc(fstatSync(this.fd).size - this.#offset);
    const length = buffer.subarray(0, readSync(this.fd, buffer, { position: this.#offset })).lastIndexOf('\n') + 1;
    this.#offset += length;
    return buffer.toString('utf8', 0, length);
  }
}

export class Logs {
  /** By inode, since the kubelet rotates a log under its name. */
  #tails = new Map();
  #violations = 0;

  constructor(dir) {
    this.dir = dir;
    mkdirSync(`${dir}/operator`, { recursive: true });
  }

  write(name, text) {
    appendFileSync(`${this.dir}/${name}`, text);
  }

  /** Copies what the operator's containers have logged since the last call. */
  collect() {
    for (const path of globSync(`${CLUSTER_DIR}/log/node*/pods/${OPERATOR_NAMESPACE}_*/*/*.log`)) {
      try {
        const [{ ino }, [pod, , file]] = [statSync(path), path.split('/').slice(-3)];
        if (!this.#tails.has(ino)) this.#tails.set(ino, { tail: new Tail(path), name: `${pod.split('_')[1]}.${file}` });
      } catch (error) {
        if (error.code !== 'ENOENT') throw error;
      }
    }
    for (const { tail, name } of this.#tails.values()) this.write(`operator/${name}`, tail.read());
  }

  /** Saves the evidence, and the objects as they are now. Requests expire, and later rounds change the rest. */
  keep(violation, objects) {
    if (++this.#violations > MAX_KEPT_VIOLATIONS) return;
    const text = JSON.stringify({ ...violation, time: new Date(), objects }, undefined, 1);
    writeFileSync(`${this.dir}/violation-${this.#violations}.json`, text);
    this.#copyWitnesses();
  }

  #copyWitnesses() {
    for (const path of globSync(`${CLUSTER_DIR}/witness/soak-*/log`))
      cpSync(path, `${this.dir}/containers/${path.split('/').at(-2)}.log`);
  }

  /** A run without a violation keeps only its report and its samples. */
  close() {
    this.collect();
    for (const { tail } of this.#tails.values()) closeSync(tail.fd);
    if (this.#violations > 0) this.#copyWitnesses();
    else rmSync(`${this.dir}/operator`, { recursive: true });
  }
}
