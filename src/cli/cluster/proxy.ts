import type { Agent } from 'node:http';
import { BlockList, isIP } from 'node:net';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { SocksProxyAgent } from 'socks-proxy-agent';
import { CliError } from '../exit.ts';
import { withScheme, type Context } from './kubeconfig.ts';

/** Undefined for a direct connection. The agent holds no TLS settings, so those of each call apply. */
export function proxyAgentFor({ cluster, source }: Context): Agent | undefined {
  const proxy = cluster['proxy-url'] || proxyFromEnvironment(cluster.server, source.env);
  if (!proxy) return undefined;
  const options = { keepAlive: true };
  const scheme = URL.canParse(proxy) ? new URL(proxy).protocol : '';
  // kubectl leaves it to a SOCKS5 proxy to resolve the server's name. This library does that only for socks5h.
  if (scheme.startsWith('socks')) return new SocksProxyAgent(proxy.replace(/^socks5:/i, 'socks5h:'), options);
  if (scheme === 'http:' || scheme === 'https:') {
    return new (cluster.server.startsWith('http:') ? HttpProxyAgent : HttpsProxyAgent)(proxy, options);
  }
  // The address is not quoted, because it may hold a password.
  throw new CliError(
    "the proxy's address is not an http, https or socks5 URL",
    "Check the kubeconfig's proxy-url, and HTTPS_PROXY.",
  );
}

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
