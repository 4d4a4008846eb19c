// A Secret with a value that can be searched for, and a Pod that reads it.
import { randomBytes } from 'node:crypto';
import { container, pod } from './pods.ts';

export const newValue = () => randomBytes(18).toString('base64url');

/** Through `kubectl apply`, which copies the content into an annotation too. */
export function storeSecret(box, name, password) {
  const input = { apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData: { password } };
  return box.kubectl(['apply', '-f', '-'], { input });
}

/** It reads the Secret as a file and as a variable. */
export function readerOf(name, spec) {
  const app = container('app', {
    env: [{ name: 'PASSWORD', valueFrom: { secretKeyRef: { name, key: 'password' } } }],
    volumeMounts: [{ name: 'secret', mountPath: '/secret' }],
    onStart: 'echo $PASSWORD $(cat /secret/password) >/witness/read',
  });
  return pod(name, [app], { volumes: [{ name: 'secret', secret: { secretName: name } }], ...spec });
}
