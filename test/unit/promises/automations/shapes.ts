// The Pod specs, and what their programs read. The oracle goes by `reads`, never by the product's view of a spec.
export const SOURCES = { settings: 'ConfigMap', files: 'ConfigMap', token: 'Secret' };

const mount = (name, subPath) => ({ name, mountPath: `/${name}`, subPath });
const container = (name, rest) => ({ name, image: name, readinessProbe: { tcpSocket: { port: 80 } }, ...rest });
const volumes = [
  { name: 'files', configMap: { name: 'files' } },
  { name: 'token', secret: { secretName: 'token' } },
  { name: 'rendered', emptyDir: {} },
];
const app = container('app', {
  env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'settings', key: 'a' } } }],
  envFrom: [{ secretRef: { name: 'token' } }],
});
const read = (via, source, keys = ['a', 'b']) => ({ via, source, keys });
const ofApp = [read('variable', 'settings', ['a']), read('variable', 'token')];

const plain = {
  spec: {
    containers: [
      app,
      container('proxy', { volumeMounts: [mount('files')] }),
      container('agent', { volumeMounts: [mount('files', 'a'), mount('token')] }),
      container('idle'),
    ],
    volumes: volumes.slice(0, 2),
  },
  reads: {
    app: ofApp,
    proxy: [read('file', 'files')],
    agent: [read('file', 'files', ['a']), read('file', 'token')],
    idle: [],
  },
};

const rendering = {
  spec: {
    initContainers: [{ name: 'render', image: 'render', volumeMounts: [mount('files'), mount('rendered')] }],
    containers: [
      app,
      container('proxy', { volumeMounts: [mount('files'), mount('rendered')] }),
      container('agent', { volumeMounts: [mount('rendered')] }),
    ],
    volumes: [volumes[0], volumes[2]],
  },
  reads: { app: ofApp, proxy: [read('file', 'files'), read('init', 'files')], agent: [read('init', 'files')] },
};

/** Each shape's workloads, by name. An automation follows two of them through a selector. */
export const SHAPES = {
  plain: { web: plain },
  init: { web: rendering },
  two: { web: plain, api: { spec: { containers: [app] }, reads: { app: ofApp } } },
};

/** The part of a source's data that is read, as text. */
export const contentOf = (data, { keys }) => keys.map((key) => data[key] ?? 'nothing').join();
