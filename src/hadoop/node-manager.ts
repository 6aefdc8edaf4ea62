import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { SECOND } from '../runtime/clock.ts';
import type { Callee } from '../runtime/http-failure.ts';
import { type Http, type HttpRequest, type Service, textOf } from '../runtime/http.ts';
import { blocksOf } from '../runtime/lines.ts';
import { bestEffort } from '../runtime/observation.ts';
import { Unreachable } from '../runtime/problem.ts';
import { listOf, maybe, numeric } from './lenient.ts';
import { type Answer, isRedirect, malfunction, parse, refusal } from './replies.ts';
import type { HadoopSettings } from './settings.ts';
import type { OpenLog, Yarn } from './yarn.ts';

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
): Pick<Yarn, 'node' | 'diagnostics' | 'log' | 'openLog'> {
  function onNode(address: string, path: string): Callee {
    const url = `${scheme}://${address}/ws/v1/node${path}`;
    if (/^[\w.:[\]-]+$/.test(address) && URL.canParse(url)) return { service: NODE_MANAGER, url };
    throw new Unreachable(NODE_MANAGER.reason, `${JSON.stringify(address)} is not the address of a NodeManager`);
  }

  async function get(address: string, path: string, options?: Partial<HttpRequest>): Promise<Answer> {
    const from = onNode(address, path);
    return { ...(await http.send({ ...from, ...options })), from };
  }

  async function openLogAt(from: Callee, lastBytes: number): Promise<OpenLog | undefined> {
    const options = { headers: { Accept: 'text/plain, application/json' }, maxBytes: lastBytes + LOG_WRAPPING };
    const { body, ...head } = await http.stream({ ...from, ...options });
    if (head.status === 200) return unwrapped(blocksOf(body), lastBytes);
    const answer = { ...head, text: await textOf(body), from };
    // A node redirects to the log server once the log has left it, and a log server to the node until then.
    if (head.status !== 404 && !isRedirect(answer)) accepted(answer, 'read a log');
    return undefined;
  }

  const openLog: Yarn['openLog'] = async ({ id, node }, file, lastBytes) => {
    const [container, tail] = [encodeURIComponent(id), `${encodeURIComponent(file)}?size=-${lastBytes}`];
    const local = openLogAt(onNode(node, `/containers/${container}/logs/${tail}`), lastBytes);
    let found = await bestEffort(local);
    for (const server of logServers)
      found ??= await bestEffort(
        openLogAt({ service: LOG_SERVER, url: `${server}/containerlogs/${container}/${tail}` }, lastBytes),
      );
    return found ?? local;
  };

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

    openLog,
    async log(...which) {
      const opened = await openLog(...which);
      return opened && text(Readable.from(opened.blocks));
    },
  };
}

/** The server's own time, rounded down to a second. Hadoop sends this header twice, and Node joins the two. */
const timeOf = ({ headers }: Answer): number => Date.parse(headers.date?.replace(/(?<=GMT).*/, '') ?? '');

function accepted(answer: Answer, action: string): Answer {
  if (answer.status === 200) return answer;
  throw [401, 403].includes(answer.status) ? refusal(answer, 'YarnAccessDenied', action) : malfunction(answer, action);
}

const HEADER = /^LogContents:\n/m;

/** The log between YARN's header and trailer. Nothing if the reply has no log. */
async function unwrapped(reply: AsyncIterable<string>, lastBytes: number): Promise<OpenLog | undefined> {
  const blocks = reply[Symbol.asyncIterator]();
  const first = String((await blocks.next()).value);
  const header = HEADER.exec(first);
  if (!header) {
    await blocks.return?.();
    return undefined;
  }
  const length = Number(/^LogLength:(\d+)$/m.exec(first.slice(0, header.index))?.[1]);
  const rest = { [Symbol.asyncIterator]: () => blocks };
  return { isCut: !(length <= lastBytes), blocks: withoutTrailer(first.slice(header.index + header[0].length), rest) };
}

/** The trailer may begin in the last block but one, so two are held back. */
async function* withoutTrailer(first: string, rest: AsyncIterable<string>): AsyncIterable<string> {
  let [earlier, latest] = ['', first];
  for await (const block of rest) {
    if (earlier) yield earlier;
    [earlier, latest] = [latest, block];
  }
  const end = earlier + latest;
  const trailer = end.lastIndexOf('End of LogType:');
  yield trailer < 0 ? end : end.slice(0, trailer);
}
