import type { RequestedContainer, RequestSpec } from '../../api/request.ts';

/** Fills in what the API server fills in on a Pod, and drops the empty values that Go clients send for "not set". */
export function normaliseContainer({ name, preStop, ports, statusContext }: RequestedContainer): RequestedContainer {
  const httpGet = preStop?.httpGet && { path: '/', scheme: 'HTTP', ...preStop.httpGet };
  return {
    name,
    // A client that knows no sleep hook sends an empty one in its place.
    preStop: preStop && Object.keys(preStop).length > 0 ? { ...preStop, httpGet } : undefined,
    ports: ports?.length ? ports.map((port) => ({ protocol: 'TCP', ...port })) : undefined,
    statusContext,
  };
}

/** OpenKruise reads an empty failurePolicy as the default. */
export function withoutEmptyFailurePolicy(spec: RequestSpec): RequestSpec {
  const policy: string | undefined = spec.strategy?.failurePolicy;
  return policy === '' ? { ...spec, strategy: { ...spec.strategy, failurePolicy: undefined } } : spec;
}
