const project = (name, settings = {}) => ({
  displayName: name,
  roots: [`<rootDir>/test/${name}`],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2024' } }] },
  ...settings,
});
const onCluster = { globalSetup: '<rootDir>/test/support/install.ts' };

export default {
  testTimeout: 240_000,
  // Cluster tests mostly wait, so more of them run at once than there are cores.
  maxWorkers: 3,
  maxConcurrency: 5,
  testSequencer: '<rootDir>/test/support/sequencer.mjs',
  projects: [
    project('unit'),
    project('api', {
      globalSetup: '<rootDir>/test/support/api-server.ts',
      globalTeardown: '<rootDir>/test/support/api-server-end.ts',
    }),
    project('e2e', onCluster),
    project('disruptive', onCluster),
    project('chaos', onCluster),
    project('release', onCluster),
  ],
};
