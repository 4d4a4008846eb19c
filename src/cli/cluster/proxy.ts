import { BlockList, isIP } from 'node:net';
import { withScheme } from './context.ts';

/** The proxy that kubectl would take from the environment. It follows Go's rules, which know CIDR ranges. */
export function proxyFromEnvironment(server: string, env: NodeJS.ProcessEnv): string | undefined {
  const url = new URL(server);
  const isSecure = url.protocol === 'https:';
  const proxy = isSecure ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  if (!proxy) return undefined;
  const host = unbracket(url.hostname);
  const port = url.port || (isSecure ? '443' : '80');
  const exceptions = ['127.0.0.0/8', '::1', ...(env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',')];
  const isDirect = host === 'localhost' || exceptions.some((entry) => covers(entry.trim(), host, port));
  return isDirect ? undefined : withScheme(proxy, 'http');
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  if (entry.includes('/')) return isInRange(entry, host);
  const [, name = entry, onlyPort] = isIP(entry) ? [] : (/^(.*):(\d+)$/.exec(entry) ?? []);
  if (!name || (onlyPort && onlyPort !== port)) return false;
  if (isIP(host)) return host === unbracket(name);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function isInRange(cidr: string, host: string): boolean {
  const [, network = '', bits] = /^(.*)\/(\d+)$/.exec(cidr) ?? [];
  const version = isIP(network);
  if (version === 0 || version !== isIP(host) || Number(bits) > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const range = new BlockList();
  range.addSubnet(network, Number(bits), family);
  return range.check(host, family);
}

function unbracket(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}
