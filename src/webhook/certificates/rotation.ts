import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { Issued } from './issue.ts';

/** The Secret's data, decoded. `next` is a certificate that waits until every API server trusts its CA. */
export type Material = Partial<Record<'ca.crt' | 'tls.crt' | 'tls.key' | 'next.crt' | 'next.key', string>>;

export interface RotationFacts {
  material: Material;
  dnsName: string;
  nowMs: number;
  validityMs: number;
  /** How long this replica has both served this `tls.crt` and seen this `ca.crt` in the webhook configurations. */
  inUseForMs: number;
}

export type RotationStep = { action: 'replace' | 'stage' | 'promote' } | { action: 'wait'; forMs: number };

const MAX_SETTLE_MS = 60_000;

/**
 * Rotation takes two steps, so that no admission fails: with a third of its life left, a certificate gets a successor
 * whose CA joins the bundle; once that bundle has been out for a while, the successor is served. Each step waits for
 * the one before to reach every replica and API server, but never until the certificate has expired.
 */
export function planRotation({ material, dnsName, nowMs, validityMs, inUseForMs }: RotationFacts): RotationStep {
  const lifeLeftMs = (cert: string | undefined, key: string | undefined): number => {
    const expiry = expiryOf(cert, key, dnsName);
    const isTrusted =
      expiry !== undefined &&
      certificatesIn(material['ca.crt']).some((ca) => new X509Certificate(cert ?? '').verify(ca.publicKey));
    return isTrusted ? expiry - nowMs : 0;
  };
  const leftMs = lifeLeftMs(material['tls.crt'], material['tls.key']);
  const hasSuccessor = lifeLeftMs(material['next.crt'], material['next.key']) > 0;
  if (leftMs <= 0) return { action: hasSuccessor ? 'promote' : 'replace' };
  // One that lives far longer than asked for was made before the setting changed.
  const isDue = hasSuccessor || leftMs <= validityMs / 3 || leftMs > validityMs * 2;
  if (!isDue) return { action: 'wait', forMs: leftMs - validityMs / 3 };
  const forMs = Math.min(validityMs / 10, MAX_SETTLE_MS, leftMs / 3) - inUseForMs;
  return forMs > 0 ? { action: 'wait', forMs } : { action: hasSuccessor ? 'promote' : 'stage' };
}

export function replaced({ ca, cert, key }: Issued): Material {
  return { 'ca.crt': ca, 'tls.crt': cert, 'tls.key': key };
}

/** The bundle keeps the CA of the certificate in use, and drops any earlier one. */
export function staged(material: Material, { ca, cert, key }: Issued): Material {
  const inUse = new X509Certificate(material['tls.crt'] ?? '');
  const kept = certificatesIn(material['ca.crt']).filter(({ publicKey }) => inUse.verify(publicKey));
  return { ...material, 'ca.crt': [...kept.map(String), ca].join(''), 'next.crt': cert, 'next.key': key };
}

export function promoted(material: Material): Material {
  return { 'ca.crt': material['ca.crt'], 'tls.crt': material['next.crt'], 'tls.key': material['next.key'] };
}

/** When a certificate expires. Undefined if it is unreadable, is not for this name, or does not go with the key. */
export function expiryOf(cert: string | undefined, key: string | undefined, dnsName: string): number | undefined {
  try {
    const certificate = new X509Certificate(cert ?? '');
    const fits =
      certificate.checkHost(dnsName, { subject: 'never' }) && certificate.checkPrivateKey(createPrivateKey(key ?? ''));
    return fits ? certificate.validToDate.getTime() : undefined;
  } catch {
    return undefined;
  }
}

function certificatesIn(bundle = ''): X509Certificate[] {
  return (bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).flatMap((pem) => {
    try {
      return new X509Certificate(pem);
    } catch {
      return [];
    }
  });
}
