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

const inFolder = (source) => ({ ...read('file', source), isInFolder: true });
const declare = (action, value) =>
  Object.fromEntries(['proxy', 'agent', 'both'].map((name) => [`${action}.crr-operator.dev/${name}`, value]));

/** A reload renews only the reads that are in a folder. */
const reloading = {
  annotations: declare('reload', 'SIGHUP'),
  spec: {
    containers: [
      ...plain.spec.containers.slice(0, 3),
      container('both', {
        env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'files', key: 'a' } } }],
        volumeMounts: [mount('files')],
      }),
    ],
    volumes: plain.spec.volumes,
  },
  reads: {
    app: ofApp,
    proxy: [inFolder('files')],
    agent: [read('file', 'files', ['a']), inFolder('token')],
    both: [read('variable', 'files', ['a']), inFolder('files')],
  },
};

const checking = { ...reloading, annotations: { ...reloading.annotations, ...declare('check', '["check"]') } };

/** Each shape's workloads, by name. An automation follows two of them through a selector. */
export const SHAPES = {
  plain: { web: plain },
  init: { web: rendering },
  reloading: { web: reloading },
  checking: { web: checking },
  two: { web: plain, api: { spec: { containers: [app] }, reads: { app: ofApp } } },
};

/** The part of a source's data that is read, as text. */
export const contentOf = (data, { keys }) => keys.map((key) => data[key] ?? 'nothing').join();
