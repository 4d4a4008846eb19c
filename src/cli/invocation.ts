import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { text as readAll } from 'node:stream/consumers';
import { ReadStream } from 'node:tty';
import { mayHaveBeenStored } from './cluster/failure.ts';
import { timerMs } from './cluster/session.ts';
import { EXIT, type ExitCode } from './exit.ts';
import { formatDuration } from './input/duration.ts';
import { formatObjects, type Format, type Manifest } from './terminal/format.ts';
import type { Printer } from './terminal/printer.ts';

type Keyboard = NodeJS.ReadableStream & { isTTY?: boolean };

/** One run of the plugin: where it prints, and what it must answer if it is cut short. */
export class Invocation {
  readonly stdout: Printer;
  readonly stderr: Printer;
  /** What `-o` asks for. */
  format?: Format;
  #keyboard: Keyboard | undefined;
  readonly #input: NodeJS.ReadableStream | undefined;
  readonly #interrupt = new AbortController();
  #isUnderWay = false;
  #isWatching = false;

  /** Questions are answered on `keyboard`. Without one, none is asked. `input` is stdin. */
  constructor(stdout: Printer, stderr: Printer, keyboard?: Keyboard, input?: NodeJS.ReadableStream) {
    this.stdout = stdout;
    this.stderr = stderr;
    this.#keyboard = keyboard;
    this.#input = input ?? keyboard;
  }

  /** The exit code for an error or an interrupt. 2 means that nothing was started, so it is 3 once something may be. */
  get abortCode(): ExitCode {
    return this.#isUnderWay ? EXIT.stillRunning : EXIT.notStarted;
  }

  get signal(): AbortSignal {
    return this.#interrupt.signal;
  }

  setUnderWay(isUnderWay: boolean): void {
    this.#isUnderWay = isUnderWay;
  }

  /** Exit code 2 promises that nothing was stored, which is not known while the answer is out, or if it is lost. */
  write<T>(send: () => Promise<T>): Promise<T> {
    this.#isUnderWay = true;
    return send().catch((error: unknown) => {
      this.#isUnderWay = mayHaveBeenStored(error);
      throw error;
    });
  }

  /** From now on an interrupt, or the timeout, aborts the signal. Its reason ends the sentence "Stopped waiting". */
  startWaiting(timeoutSeconds: number = 0): void {
    this.#isUnderWay = true;
    setTimeout(() => this.#interrupt.abort(`after ${formatDuration(timeoutSeconds)}`), timerMs(timeoutSeconds)).unref();
  }

  /** For a command that runs until it is interrupted: the first interrupt then aborts the signal, and is no error. */
  catchInterrupt(): AbortSignal {
    this.#isWatching = true;
    return this.signal;
  }

  /** Asks the command to stop waiting. False if it waits for nothing, or this is the second interrupt. */
  interrupt(): boolean {
    if (!(this.#isUnderWay || this.#isWatching) || this.signal.aborted) return false;
    this.#interrupt.abort('on request');
    return true;
  }

  /** Where text for people goes. With `-o`, stdout is kept for the object. */
  get report(): Printer {
    return this.format ? this.stderr : this.stdout;
  }

  /** Without `-o` it prints nothing, unless there is a `fallback`. */
  printObjects(objects: Manifest | Manifest[], fallback?: Format): void {
    const format = this.format ?? fallback;
    if (format) this.stdout.sink.write(formatObjects(objects, format));
  }

  /** All of stdin. Later questions go to the terminal itself, since stdin is used up. */
  async readInput(): Promise<string> {
    const input = this.#input ? await readAll(this.#input) : '';
    if (this.#keyboard) this.#keyboard = this.stderr.sink.isTTY ? openTerminal() : undefined;
    return input;
  }

  /** Whether someone can both see a question and answer it. */
  get canAsk(): boolean {
    return this.#keyboard?.isTTY === true && this.stderr.sink.isTTY === true;
  }

  /** Resolves to the line that the user types, or to '' at the end of the input. */
  async ask(question: string): Promise<string> {
    if (!this.#keyboard) return '';
    this.stderr.sink.write(`${this.stderr.render([question])} `);
    const lines = createInterface({ input: this.#keyboard, terminal: false });
    const { value = '' } = (await lines[Symbol.asyncIterator]().next()) as { value?: string };
    lines.close();
    return value.trim();
  }

  readonly warn = (text: string): void => {
    this.stderr.line({ text: 'Warning: ', style: 'yellow' }, text);
  };
}

/** Undefined if the process has no controlling terminal. */
function openTerminal(): Keyboard | undefined {
  try {
    return new ReadStream(openSync('/dev/tty', 'r'));
  } catch {
    return undefined;
  }
}
