/** Where a call gets its connection. */
import http from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { MINUTE, SECOND } from './clock.ts';
import { memoized } from './memoized.ts';

/** In PEM. `ca` replaces the system's authorities, and `servername` the name that a server must prove. */
export type Tls = Partial<Record<'ca' | 'cert' | 'key' | 'servername', string>>;

export type Agents = (server: Pick<http.RequestOptions, 'protocol' | 'port'>) => http.Agent;

const POOL: http.AgentOptions = {
  keepAlive: true,
  // An unused connection is closed after this long, so a client needs no closing.
  timeout: 20 * SECOND,
  // By default, the kernel would probe each unused connection every second.
  keepAliveMsecs: MINUTE,
};

/** Node searches a whole pool for each connection that expires, so thousands of JobManagers must not share one. */
const POOLS = 128;

function agents(options: https.AgentOptions, count: number): Agents {
  const [plain, secure]: [http.Agent[], https.Agent[]] = [[], []];
  return ({ protocol, port }) => {
    const n = Number(port) % count;
    return protocol === 'https:' ? (secure[n] ??= new https.Agent(options)) : (plain[n] ??= new http.Agent(options));
  };
}

export const pooledAgents = (tls?: Tls): Agents => agents({ ...tls, ...POOL }, POOLS);

/** Each call gets a new connection. */
export const freshAgents = (tls?: Tls): Agents => agents({ ...tls, keepAlive: false }, 1);

/** Who is told when a connection is closed. They are forgotten with the connection. */
export const hangUpListenersOf = memoized((socket: Socket): Set<() => void> => {
  const listeners = new Set<() => void>();
  socket.once('close', () => listeners.forEach((listener) => listener()));
  return listeners;
});
