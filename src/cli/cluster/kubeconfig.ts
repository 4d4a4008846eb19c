import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { parse } from 'yaml';
import { named, parseJson } from '../../kube/object.ts';
import { shell } from '../../kube/shell.ts';
import { quote } from '../../kube/text.ts';
import { CliError } from '../exit.ts';
import { listNames } from '../input/suggest.ts';
import { runKubectl } from './subprocess.ts';

export interface ClusterEntry {
  server?: string;
  'certificate-authority'?: string;
  'certificate-authority-data'?: string;
  'tls-server-name'?: string;
  'proxy-url'?: string;
  extensions?: { name: string; extension?: unknown }[];
}

export interface ExecEntry {
  command?: string;
  args?: string[] | null;
  apiVersion?: string;
  env?: { name: string; value: string }[] | null;
  interactiveMode?: string;
  provideClusterInfo?: boolean;
  installHint?: string;
}

export interface UserEntry {
  'client-certificate'?: string;
  'client-certificate-data'?: string;
  'client-key'?: string;
  token?: string;
  tokenFile?: string;
  username?: string;
  as?: string;
  'as-uid'?: string;
  'as-groups'?: string[];
  'as-user-extra'?: Record<string, string[]>;
  'auth-provider'?: { name?: string; config?: Record<string, string> | null };
  exec?: ExecEntry;
}

export interface Kubeconfig {
  'current-context'?: string;
  clusters?: { name: string; cluster?: ClusterEntry }[];
  users?: { name: string; user?: UserEntry }[];
  contexts?: { name: string; context?: { cluster?: string; user?: string; namespace?: string } }[];
}

/** The file that `--kubeconfig` names, if any, and the environment that says where to look otherwise. */
export interface Source {
  file?: string;
  env: NodeJS.ProcessEnv;
}

/** The kubeconfig files, merged. kubectl reads them, so that both programs always mean the same cluster. */
export async function readKubeconfig(source: Source): Promise<Kubeconfig> {
  const { file, env } = source;
  // `config view` would show a missing file as an empty one.
  if (file && !existsSync(file)) throw new CliError(`cannot read the kubeconfig ${file}: there is no such file`);
  const args = ['config', 'view', '--raw', '--output=json', ...(file ? [`--kubeconfig=${file}`] : [])];
  const output = await runKubectl(args, { env, stdin: 'inherit' });
  if (!output) return readWithoutKubectl(source);
  const config = parseJson(output.stdout);
  if (config !== undefined) return config as Kubeconfig;

  const culprit = filesOf(source).find((path) => output.stderr.includes(`"${path}"`));
  const kubectlView = file ? shell`kubectl config view --kubeconfig ${file}` : 'kubectl config view';
  throw unreadable(culprit, output.stderr, `See why: ${kubectlView}`);
}

/** The directory from which an entry's relative paths count. `config view` prints them as they are written. */
export async function directoryOf(source: Source, list: 'clusters' | 'users', name: string): Promise<string> {
  const files = filesOf(source);
  for (const file of files.slice(0, -1)) {
    const config = await readKubeconfig({ ...source, file });
    if (named<{ name: string }>(config[list], name)) return dirname(file);
  }
  return dirname(files.at(-1) ?? '.');
}

function filesOf({ file, env }: Source): string[] {
  if (file) return [file];
  const listed = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(env.HOME || homedir(), '.kube', 'config')];
  return listed.filter((path) => existsSync(path));
}

/** client-node's loader would drop `tokenFile`, `as-groups` and `as-uid`, and so change who the user is. */
function readWithoutKubectl(source: Source): Kubeconfig {
  const configs = filesOf(source).map((file) => {
    try {
      // The parser's warnings would quote the file.
      return (parse(readFileSync(file, 'utf8'), { version: '1.1', logLevel: 'error' }) ?? {}) as Kubeconfig;
    } catch (error) {
      throw unreadable(file, String(error), 'Put kubectl on your PATH: it reads more forms of kubeconfig.');
    }
  });
  return {
    'current-context': configs.find((config) => config['current-context'])?.['current-context'],
    clusters: configs.flatMap(({ clusters }) => clusters ?? []).filter(Boolean),
    users: configs.flatMap(({ users }) => users ?? []).filter(Boolean),
    contexts: configs.flatMap(({ contexts }) => contexts ?? []).filter(Boolean),
  };
}

/** Both readers quote the file in some errors, tokens and keys included. Only these phrases are passed on. */
const SAFE_CAUSES = [
  /permission denied|is a directory|illegal base64 data/,
  /duplicate name "[^"]*"/,
  /no kind "[^"]*" is registered for version "[^"]*"/,
  /cannot unmarshal \w+ into Go struct field [\w.-]+/,
];

function unreadable(file: string | undefined, message: string, hint: string): CliError {
  const [, line] = /(?:yaml:| at) line (\d+)/.exec(message) ?? [];
  const cause = line
    ? `invalid YAML near line ${line}`
    : SAFE_CAUSES.map((pattern) => pattern.exec(message)?.[0]).find(Boolean);
  return new CliError(`cannot read the kubeconfig${file ? ` ${file}` : ''}${cause ? `: ${cause}` : ''}`, hint);
}

/** A context with its cluster and its user. Every path in it is absolute. */
export interface Context {
  name: string;
  source: Source;
  cluster: ClusterEntry & { server: string };
  user: UserEntry;
  namespace?: string;
}

/** The context that kubectl would use. Undefined if there is none at all, where kubectl would try localhost:8080. */
export async function readContext(source: Source, wanted?: string): Promise<Context | undefined> {
  const config = await readKubeconfig(source);
  const name = wanted || config['current-context'];
  const names = [...new Set(config.contexts?.map((entry) => String(entry.name)))];
  if (!name && names.length === 0) return undefined;
  const context = name ? named(config.contexts, name)?.context : undefined;
  if (!name || !context) {
    throw new CliError(
      name ? `the kubeconfig has no context ${quote(String(name))}` : 'the kubeconfig has no current context',
      names.length > 0 ? `Choose one with --context: ${listNames(String(name ?? ''), names)}.` : undefined,
    );
  }

  const { cluster: clusterName = '', user: userName = '', namespace } = context;
  const cluster = named(config.clusters, clusterName)?.cluster;
  const server = cluster?.server ? withScheme(cluster.server.trim()) : '';
  if (!cluster || !URL.canParse(server)) {
    throw new CliError(`the kubeconfig has no valid server for the cluster of context ${quote(String(name))}`);
  }
  const user = named(config.users, userName)?.user ?? {};

  const userDirectory = (): Promise<string> => directoryOf(source, 'users', userName);
  await makeAbsolute(cluster, ['certificate-authority'], () => directoryOf(source, 'clusters', clusterName));
  await makeAbsolute(user, ['client-certificate', 'client-key', 'tokenFile'], userDirectory);
  // A command without a slash is looked up on the PATH.
  if (user.exec && /[/\\]/.test(user.exec.command ?? '')) await makeAbsolute(user.exec, ['command'], userDirectory);
  return { name, source, cluster: { ...cluster, server }, user, namespace };
}

async function makeAbsolute<Field extends string>(
  entry: Partial<Record<NoInfer<Field>, string>>,
  fields: Field[],
  findDirectory: () => Promise<string>,
): Promise<void> {
  let directory: string | undefined;
  for (const field of fields) {
    const path = entry[field];
    if (path && !isAbsolute(path)) entry[field] = resolve((directory ??= await findDirectory()), path);
  }
}

export function withScheme(address: string, scheme: string = 'https'): string {
  return address.includes('://') ? address : `${scheme}://${address}`;
}
