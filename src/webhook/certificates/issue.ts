import { generateKeyPair, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import forge from 'node-forge';

export interface Issued {
  ca: string;
  cert: string;
  key: string;
}

/** For API servers whose clocks are behind. */
const BACKDATE_MS = 3_600_000;

/** A new CA and a serving certificate from it. The CA's key is thrown away, so nobody can ever sign another. */
export async function issueCertificate(dnsName: string, nowMs: number, validityMs: number): Promise<Issued> {
  const [caKey, key] = await Promise.all([newKey(), newKey()]);
  const issuer = [{ name: 'commonName', value: `crr-operator CA ${randomBytes(6).toString('hex')}` }];

  function sign(subject: typeof issuer, { n, e }: forge.pki.rsa.PrivateKey, extensions: object[]): string {
    const certificate = forge.pki.createCertificate();
    certificate.publicKey = forge.pki.setRsaPublicKey(n, e);
    // Go rejects a serial that is negative or has leading zeros.
    certificate.serialNumber = `4${randomBytes(16).toString('hex').slice(1)}`;
    certificate.validity.notBefore = new Date(nowMs - BACKDATE_MS);
    certificate.validity.notAfter = new Date(nowMs + validityMs);
    certificate.setSubject(subject);
    certificate.setIssuer(issuer);
    certificate.setExtensions(extensions);
    certificate.sign(caKey, forge.md.sha256.create());
    return forge.pki.certificateToPem(certificate).replaceAll('\r\n', '\n');
  }
  return {
    ca: sign(issuer, caKey, [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, critical: true },
    ]),
    cert: sign([{ name: 'commonName', value: 'crr-operator webhook' }], key, [
      { name: 'keyUsage', digitalSignature: true, keyEncipherment: true, critical: true },
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames: [{ type: 2, value: dnsName }] },
    ]),
    key: forge.pki.privateKeyToPem(key),
  };
}

/** Node's generator takes a tenth of the time of forge's, and does not block admissions. */
async function newKey(): Promise<forge.pki.rsa.PrivateKey> {
  const { privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
  return forge.pki.privateKeyFromPem(privateKey.export({ type: 'pkcs1', format: 'pem' }).toString());
}
