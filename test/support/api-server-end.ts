// Jest's global teardown for test/api.
export default () => globalThis.endApiServer();
