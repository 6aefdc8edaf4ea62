/** The delegation tokens with which NodeManagers fetch an application's files. */
import { z } from 'zod';
import type { Http } from '../../runtime/http.ts';
import { Refused } from '../../runtime/problem.ts';
import { bestEffort } from '../../runtime/observation.ts';
import { failover } from '../failover.ts';
import { locate } from '../hdfs-path.ts';
import { parse } from '../replies.ts';
import type { HadoopSettings } from '../settings.ts';
import { NAME_NODE, type Operation, WebHdfs } from '../webhdfs.ts';
import { type KerberosSettings, PROXY_PRIVILEGES } from './settings.ts';

export interface LaunchTokens {
  /** New tokens for the file systems of these files, by service. YARN cancels them when their application ends. */
  issue(uris: string[]): Promise<Record<string, string>>;
  /** For how long such tokens can be renewed, in milliseconds. `undefined` if YARN replaces them. */
  life(uris: string[]): Promise<number | undefined>;
}

const KIND = 'HDFS_DELEGATION_TOKEN';
const tokenReply = z.object({ Token: z.object({ urlString: z.string() }) });

/** Reads Hadoop's variable-length numbers, none of which is negative here, and the fields that they give the length of. */
function reader(bytes: Buffer): { number(): number; field(): Buffer } {
  let at = 0;
  const take = (length: number): Buffer => bytes.subarray(at, (at += length));
  const number = (): number => {
    const [first = 0] = new Int8Array(take(1));
    return first >= 0 ? first : take(Math.max(-112 - first, 0)).reduce((sum, byte) => sum * 256 + byte, 0);
  };
  return { number, field: () => take(number()) };
}

function decode(text: string): { text: string; kind: string; service: string; life: number } {
  const token = reader(Buffer.from(text, 'base64url'));
  const [identifier, , kind, service] = [token.field(), token.field(), token.field(), token.field()];
  const id = reader(identifier.subarray(1));
  // Before the two dates come the owner, the renewer and the real user.
  const [, , , issuedAt, endsAt] = [id.field(), id.field(), id.field(), id.number(), id.number()];
  return { text, kind: kind.toString(), service: service.toString(), life: endsAt - issuedAt };
}

export function launchTokens(http: Http, settings: HadoopSettings, kerberos: KerberosSettings): LaunchTokens {
  const { renewer = '', getsTokens, highlyAvailable } = kerberos;
  const nameNodes = new Map(Object.entries(settings.webHdfs).map(([name, urls]) => [name, failover(NAME_NODE, urls)]));
  const call = async (fileSystem: string, operation: Omit<Operation, 'path'>): ReturnType<WebHdfs['call']> =>
    nameNodes.get(fileSystem)?.((prefix) => new WebHdfs(http, prefix).call({ ...operation, path: '/' }));

  async function issue(fileSystem: string): Promise<ReturnType<typeof decode>> {
    const service = highlyAvailable.includes(fileSystem) ? { service: `ha-hdfs:${fileSystem}` } : undefined;
    const query = { op: 'GETDELEGATIONTOKEN', kind: KIND, renewer, ...service };
    const answer = await call(fileSystem, { query, action: 'issue a delegation token' });
    const token = answer && decode(parse(answer, tokenReply).Token.urlString);
    if (token?.kind === KIND) return token;
    throw new Refused(
      'NoDelegationToken',
      `hdfs://${fileSystem} gave no token that NodeManagers can use, as HttpFS cannot. Use WebHDFS, or set ${PROXY_PRIVILEGES}`,
    );
  }

  async function lifeOn(fileSystem: string): Promise<number> {
    const { text: token, life } = await issue(fileSystem);
    const query = { op: 'CANCELDELEGATIONTOKEN', token };
    await bestEffort(call(fileSystem, { method: 'PUT', query, action: 'cancel a delegation token' }));
    return life;
  }

  /** YARN gets no token for an application that brings one, so it is all or none. */
  function fileSystemsOf(uris: string[]): string[] {
    const all = [...new Set(uris.flatMap((uri) => locate(uri, settings)?.authority ?? []))];
    const defaults = [settings.defaultFileSystem, ...(settings.mounts ?? []).map(({ target }) => target?.authority)];
    const other = all.find((name) => !defaults.includes(name));
    if (getsTokens && other === undefined) return [];
    if (renewer) return all;
    throw new Refused(
      'NoDelegationToken',
      `Files on hdfs://${other} need a token that YARN can renew. Set yarn.resourcemanager.principal in yarn-site.xml or hadoopProperties`,
    );
  }

  return {
    async issue(uris) {
      const tokens = await Promise.all(fileSystemsOf(uris).map(issue));
      // Under any other key, Flink would keep this token beside its own fresh ones, and use it after its end.
      return Object.fromEntries(tokens.map(({ service, text }) => [service, text]));
    },
    async life(uris) {
      const lives = await Promise.all(fileSystemsOf(uris).map(lifeOn));
      return lives.length > 0 ? Math.min(...lives) : undefined;
    },
  };
}
