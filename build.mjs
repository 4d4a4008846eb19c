import { build } from 'esbuild';

const bundle = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node24',
  minify: true,
  keepNames: true,
  outExtension: { '.js': '.mjs' },
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: { js: "import{createRequire as __cr}from'node:module';const require=__cr(import.meta.url);" },
};

await build({
  ...bundle,
  outdir: 'dist/server',
  entryPoints: {
    webhook: 'src/webhook/main.ts',
    check: 'src/webhook/check.ts',
    controller: 'src/controller/main.ts',
    daemon: 'src/daemon/main.ts',
  },
});
