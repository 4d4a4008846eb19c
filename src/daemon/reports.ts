import type { RequestedContainer, RequestStatus, StopReport } from '../api/request.ts';
import { isConflict } from '../kube/errors.ts';
import { named, type ObjectName } from '../kube/object.ts';
import { backOffMs } from '../kube/time.ts';
import type { Logger } from '../process/log.ts';
import type { CachedRequest } from './orders.ts';
import { sleep } from './sleep.ts';

type Reports = Pick<RequestStatus, 'stopReports' | 'configReport' | 'actionReports'>;

/** The daemon's view of its node's requests. */
export interface RequestSource {
  cached(name: ObjectName): CachedRequest | undefined;
  /** Brings the cache up to date with a live read. */
  refresh(name: ObjectName): Promise<void>;
  /** Reads the containers that have hooks from the API server. There are none if the request is gone. */
  readHooks(request: CachedRequest): Promise<RequestedContainer[]>;
  /** Fails if the request has changed since this version. Afterwards the cache shows the result. */
  writeStatus(request: CachedRequest, status: Reports): Promise<void>;
}

/** Writes reports, one at a time for each request, until they are stored or no longer wanted. */
export class Reporter {
  readonly #source: RequestSource;
  readonly #lastWrite = new Map<string, Promise<unknown>>();

  constructor(source: RequestSource) {
    this.#source = source;
  }

  /** Like the source's `readHooks`, but it tries again until it has an answer. */
  async readHooks(request: CachedRequest, log: Logger): Promise<RequestedContainer[]> {
    for (let failures = 1; this.current(request); failures++) {
      try {
        return await this.#source.readHooks(request);
      } catch (err) {
        log.warn({ err }, 'hooks not read; retrying');
        await sleep(backOffMs(failures, 50, 2000));
      }
    }
    return [];
  }

  /** Returns the latest cached version of the request, or undefined once it is deleted or finished. */
  current({ metadata }: CachedRequest): CachedRequest | undefined {
    const cached = this.#source.cached(metadata);
    return cached?.metadata.uid === metadata.uid ? cached : undefined;
  }

  /** Stores what `decide` makes of the latest request, asking it anew for each attempt. Resolves to whether it wrote. */
  update(
    request: CachedRequest,
    log: Logger,
    decide: (latest: CachedRequest) => Reports | undefined,
  ): Promise<boolean> {
    const { uid } = request.metadata;
    const attempts = async (): Promise<boolean> => {
      for (let failures = 0; ; failures++) {
        try {
          if (failures > 0) await this.#source.refresh(request.metadata);
          const latest = this.current(request);
          const reports = latest && decide(latest);
          if (!latest || !reports) return false;
          await this.#source.writeStatus(latest, reports);
          return true;
        } catch (err) {
          if (isConflict(err) && failures < 3) continue;
          log.warn({ err }, 'report not written; retrying');
          await sleep(backOffMs(failures + 1, 50, 2000));
        }
      }
    };
    const written = (this.#lastWrite.get(uid) ?? Promise.resolve()).then(attempts).finally(() => {
      if (this.#lastWrite.get(uid) === written) this.#lastWrite.delete(uid);
    });
    this.#lastWrite.set(uid, written);
    return written;
  }

  /** Like `update`, for one container's stop report. Resolves to that report as it stands afterwards. */
  async write(
    request: CachedRequest,
    container: string,
    log: Logger,
    decide: (latest: CachedRequest, stored: StopReport | undefined) => StopReport | undefined,
  ): Promise<StopReport | undefined> {
    let decided: StopReport | undefined;
    const isWritten = await this.update(request, log, (latest) => {
      const { stopReports = [] } = latest.status ?? {};
      decided = decide(latest, named(stopReports, container));
      return decided && { stopReports: [...stopReports.filter(({ name }) => name !== container), decided] };
    });
    return isWritten ? decided : named(this.current(request)?.status?.stopReports, container);
  }
}
