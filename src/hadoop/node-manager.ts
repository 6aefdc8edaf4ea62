import { z } from 'zod';
import { SECOND } from '../runtime/clock.ts';
import type { Http, HttpRequest, Service } from '../runtime/http.ts';
import { bestEffort } from '../runtime/observation.ts';
import { Unreachable } from '../runtime/problem.ts';
import { listOf, maybe, numeric } from './lenient.ts';
import { type Answer, isRedirect, malfunction, parse, refusal } from './replies.ts';
import type { HadoopSettings } from './settings.ts';
import type { Yarn } from './yarn.ts';

const NODE_MANAGER: Service = { name: 'The NodeManager', reason: 'NodeManagerUnreachable' };
const LOG_SERVER: Service = { name: 'The log server', reason: 'LogServerUnreachable' };

const infoReply = z.object({ nodeInfo: z.object({ nmStartupTime: numeric }) });
const containersReply = z.object({ containers: listOf('container', z.object({ id: z.string(), state: z.string() })) });

const containerReply = z.object({
  container: z.object({ state: z.string(), exitCode: numeric, diagnostics: maybe(z.string()) }),
});

/** The application master or the ResourceManager had the container killed, and the node was not told why. */
const KILLED_BY_MASTER = [-105, -106];

/** Room for the header and trailer around a log. */
const LOG_WRAPPING = 64 * 1024;

/** Whether a node is silent decides a takeover, so it gets no longer than a JobManager does. */
const PROMPT = { timeout: 5 * SECOND };

export function nodeManagers(
  http: Http,
  { nodeManagerScheme: scheme, logServers = [] }: HadoopSettings,
): Pick<Yarn, 'node' | 'diagnostics' | 'log'> {
  async function get(address: string, path: string, options?: Partial<HttpRequest>): Promise<Answer> {
    const from = { service: NODE_MANAGER, url: `${scheme}://${address}/ws/v1/node${path}` };
    if (!/^[\w.:[\]-]+$/.test(address) || !URL.canParse(from.url)) {
      throw new Unreachable(NODE_MANAGER.reason, `${JSON.stringify(address)} is not the address of a NodeManager`);
    }
    return { ...(await http.send({ ...from, ...options })), from };
  }

  return {
    async node(address) {
      // In this order, a restart that emptied the list shows in the start time.
      const { containers } = parse(
        accepted(await get(address, '/containers', PROMPT), 'list containers'),
        containersReply,
      );
      const info = accepted(await get(address, '/info'), 'describe itself');
      const uptimeMs = timeOf(info) - parse(info, infoReply).nodeInfo.nmStartupTime;
      return {
        uptimeMs: uptimeMs > 0 ? uptimeMs : 0,
        containers: containers.filter(({ state }) => state !== 'DONE').map(({ id }) => id),
      };
    },

    async diagnostics({ id, node }) {
      const answer = await get(node, `/containers/${encodeURIComponent(id)}`);
      if (answer.status === 404) return undefined;
      const { state, diagnostics, exitCode } = parse(accepted(answer, `describe ${id}`), containerReply).container;
      return state === 'DONE' && !KILLED_BY_MASTER.includes(exitCode)
        ? `${diagnostics ?? ''} Exit code:${exitCode}`
        : undefined;
    },

    async log({ id, node }, file, lastBytes) {
      const [container, tail] = [encodeURIComponent(id), `${encodeURIComponent(file)}?size=-${lastBytes}`];
      const options = { headers: { Accept: 'text/plain, application/json' }, maxBytes: lastBytes + LOG_WRAPPING };
      // A node redirects to the log server once the log has left it, and a log server to the node until then.
      const read = (answer: Answer): string | undefined =>
        answer.status === 404 || isRedirect(answer)
          ? undefined
          : unwrap(accepted(answer, `read ${file} of ${id}`).text);
      const local = get(node, `/containers/${container}/logs/${tail}`, options).then(read);
      const aggregated = async (server: string): Promise<string | undefined> => {
        const from = { service: LOG_SERVER, url: `${server}/containerlogs/${container}/${tail}` };
        return read({ ...(await http.send({ ...from, ...options })), from });
      };
      let found = await bestEffort(local);
      for (const server of logServers) found ??= await bestEffort(aggregated(server));
      return found ?? local;
    },
  };
}

/** The server's own time, rounded down to a second. Hadoop sends this header twice, and Node joins the two. */
const timeOf = ({ headers }: Answer): number => Date.parse(headers.date?.replace(/(?<=GMT).*/, '') ?? '');

function accepted(answer: Answer, action: string): Answer {
  if (answer.status === 200) return answer;
  throw [401, 403].includes(answer.status) ? refusal(answer, 'YarnAccessDenied', action) : malfunction(answer, action);
}

function unwrap(reply: string): string | undefined {
  const header = /^LogContents:\n/m.exec(reply);
  if (!header) return undefined;
  const content = reply.slice(header.index + header[0].length);
  const trailer = content.lastIndexOf('End of LogType:');
  return trailer < 0 ? content : content.slice(0, trailer);
}
