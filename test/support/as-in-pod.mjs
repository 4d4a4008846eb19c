// Loaded before a built server that runs outside a Pod. It gets its token, and no address beyond loopback.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { Server } from 'node:http';

const MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

const { readFileSync } = fs;
fs.readFileSync = (path, options) =>
  readFileSync(typeof path === 'string' ? path.replace(MOUNT, process.env.SERVICE_ACCOUNT_DIR) : path, options);
syncBuiltinESMExports();

// The status server names only a port. The webhook then listens on the status server's address.
const listen = Reflect.get(Server.prototype, 'listen');
Server.prototype.listen = function (port) {
  return listen.call(this, port, '127.0.0.1');
};
