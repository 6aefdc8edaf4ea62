import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { flinkClient } from '../../../src/flink/client.ts';
import { httpClient } from '../../../src/runtime/http.ts';
import { NotListening, Refused, Unreachable } from '../../../src/runtime/problem.ts';
import { closedPort, localServers } from '../local-servers.ts';
import { answersOf, JOB, summaryOf } from './answers.ts';
import { mainThrew, trace } from './traces.ts';

const error = (status, message) => ({ status, body: { errors: [message] } });
const request = { id: JOB, args: ['a b', ''], parallelism: 2, settings: {}, allowNonRestoredState: false };

describe('the Flink client', () => {
  const serve = localServers();

  /** A JobManager that gives these answers by path, and says "not found" to the rest. */
  async function jobManager(answers, otherwise = error(404, 'a.NotFoundException: Job not found')) {
    const calls = [];
    const { url } = await serve(async (incoming, response) => {
      calls.push({ line: `${incoming.method} ${incoming.url}`, headers: incoming.headers, body: await text(incoming) });
      const answer = answers[incoming.url] ?? answers[incoming.url.replace(/\?.*/, '')];
      const { status, headers, body } = answer ? { status: 200, body: answer } : otherwise;
      response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
    });
    return { flink: flinkClient(httpClient(), url), calls };
  }
  const answering = async (answer) => (await jobManager({}, answer)).flink;

  it('lists jobs with the progress of their tasks', async () => {
    const { flink } = await jobManager(answersOf('RUNNING'));
    assert.deepEqual(await flink.jobs(), [{ ...summaryOf('RUNNING'), reportedAt: 1236 }]);
  });

  it("does not take the end of a job for the JobManager's current time", async () => {
    const { flink } = await jobManager(answersOf('CANCELED'));
    assert.deepEqual(await flink.jobs(), [summaryOf('CANCELED')]);
    assert.equal(await flink.time(JOB), 9000);
  });

  it('gives a result only once the job has ended', async () => {
    assert.equal(await (await jobManager(answersOf('RUNNING'))).flink.result(JOB), undefined);
    assert.deepEqual(await (await jobManager(answersOf('FAILED'))).flink.result(JOB), {
      netRuntimeMs: 1234,
      accumulators: { seen: '20' },
      failure: 'a.Boom: x',
    });
  });

  it('never asks for the whole history of a job whose newest trace is huge', async () => {
    const entries = [{ stacktrace: 'x'.repeat(2 ** 20), timestamp: 7 }];
    const { flink, calls } = await jobManager({ [`/jobs/${JOB}/exceptions`]: { exceptionHistory: { entries } } });
    assert.equal((await flink.failures(JOB))[0].at, 7);
    assert.deepEqual(
      calls.map(({ line }) => line.split('?')[1]),
      ['maxExceptions=1', 'maxExceptions=3'],
    );
  });

  it('cuts accumulators down to what a status can hold', async () => {
    const many = Array.from({ length: 500 }, (_, n) => ({ name: `n${n}`, value: 'x'.repeat(5000) }));
    const answers = { ...answersOf('FINISHED'), [`/jobs/${JOB}/accumulators`]: { 'user-task-accumulators': many } };
    const result = await (await jobManager(answers)).flink.result(JOB);
    assert.equal(Object.values(result.accumulators).join('').length, 100 * 1024);
  });

  it('reports the latest checkpoint and the failures since, but no savepoint and nothing discarded', async () => {
    const failed = (id, is_savepoint = false) => ({
      id,
      status: 'FAILED',
      is_savepoint,
      failure_message: `late ${id}`,
    });
    const read = async (changes) => {
      const completed = { id: 2, is_savepoint: false, discarded: false, latest_ack_timestamp: 9, ...changes };
      const history = [failed(5, true), failed(4), failed(3), failed(1)];
      const body = { counts: { in_progress: 1 }, latest: { completed }, history };
      return (await answering({ status: 200, body })).checkpoints(JOB);
    };
    assert.deepEqual(await read({ external_path: 'hdfs:/c' }), {
      inProgress: 1,
      failing: { count: 2, cause: 'late 4' },
      latest: { id: 2, path: 'hdfs:/c', at: 9 },
    });
    assert.deepEqual((await read({ external_path: '<checkpoint-not-externally-addressable>' })).latest, {
      id: 2,
      at: 9,
    });
    assert.equal((await read({ discarded: true })).latest, undefined);
  });

  it('says that Flink starts no checkpoint only of a job whose tasks have all been running', async () => {
    async function failingWith(tasks, since = 0) {
      const vertices = [{ tasks, 'start-time': since }];
      const { flink } = await jobManager({
        [`/jobs/${JOB}/checkpoints`]: { counts: { in_progress: 0, failed: 9 }, latest: {}, history: [] },
        [`/jobs/${JOB}/checkpoints/config`]: { interval: 1000, min_pause: 0 },
        [`/jobs/${JOB}`]: { state: 'RUNNING', duration: 1, now: 10_000, timestamps: { RUNNING: 1000 }, vertices },
      });
      return (await flink.checkpoints(JOB)).failing?.count;
    }
    assert.equal(await failingWith({ RUNNING: 1, FINISHED: 1 }), 9);
    assert.equal(await failingWith({ RUNNING: 1, SCHEDULED: 1 }), undefined);
    assert.equal(await failingWith({ RUNNING: 2 }, 9000), undefined);
  });

  it('reports the snapshot that a job has restored, if that is on a file system', async () => {
    const read = async (restored) => {
      const body = { counts: { in_progress: 0 }, latest: { restored }, history: [] };
      return (await (await answering({ status: 200, body })).checkpoints(JOB)).restoredFrom;
    };
    assert.equal(await read({ id: 4, is_savepoint: true, external_path: 'hdfs://nn/s' }), 'hdfs://nn/s');
    assert.equal(await read({ id: 4, external_path: '<checkpoint-not-externally-addressable>' }), undefined);
    assert.equal(await read(null), undefined);
  });

  it('takes the largest interval to mean no periodic checkpoints', async () => {
    const body = '{"interval":9223372036854775807,"externalization":{"enabled":true,"delete_on_cancellation":false}}';
    assert.deepEqual(await (await answering({ status: 200, body })).checkpointSettings(JOB), { retained: true });
  });

  it('tells a failed savepoint from a written one, though both are COMPLETED', async () => {
    const read = async (id, operation) =>
      (await answering({ status: 200, body: { status: { id }, operation } })).savepoint(JOB, JOB);
    assert.deepEqual(await read('IN_PROGRESS', null), { is: 'pending' });
    assert.deepEqual(await read('COMPLETED', { location: '/s' }), { is: 'written', path: '/s' });
    assert.deepEqual(await read('COMPLETED', { 'failure-cause': { 'stack-trace': 't' } }), {
      is: 'failed',
      trace: 't',
    });
  });

  it('asks about no checkpoint but the one that it has triggered, since Flink logs an error for any other', async () => {
    const [path, trigger] = [`/jobs/${JOB}/checkpoints`, 'b'.repeat(32)];
    const answers = { [path]: { 'request-id': trigger }, [`${path}/${trigger}`]: { status: { id: 'IN_PROGRESS' } } };
    const { flink, calls } = await jobManager({ ...answers, '/cluster': {} });
    assert.equal(await flink.isCheckpointing(JOB, await flink.triggerCheckpoint(JOB)), true);
    await flink.shutDown();
    assert.deepEqual(
      calls.map(({ line }) => line),
      [`POST ${path}`, `GET ${path}/${trigger}`, 'DELETE /cluster'],
    );
  });

  it('reads why a triggered checkpoint has failed', async () => {
    const path = `/jobs/${JOB}/checkpoints/${'7'.repeat(32)}`;
    const operation = { failureCause: { 'stack-trace': 'CheckpointException: Checkpoint expired before completing.' } };
    const { flink } = await jobManager({ [path]: { status: { id: 'COMPLETED' }, operation } });
    assert.match(await flink.checkpointFailure(JOB, '7'.repeat(32)), /expired before completing/);
  });

  it('believes "not found" only from Flink, and only about a job', async () => {
    assert.equal(await (await jobManager({})).flink.checkpoints(JOB), undefined);
    await assert.rejects((await answering({ status: 404, body: '<html>' })).checkpoints(JOB), Unreachable);
    await assert.rejects((await answering(error(404, 'Not found: /jobs'))).checkpoints(JOB), Refused);
    await assert.rejects((await answering(error(404, 'Not found: /jars'))).jars(), { reason: 'JarUploadDisabled' });
  });

  it('takes a malformed reply, a redirect or a 503 for no answer', async () => {
    const elsewhere = await serve((_, response) => response.end('{"jobs":[]}'));
    for (const answer of [
      { status: 200, body: { jobs: [{ jid: '../cluster' }] } },
      { status: 307, headers: { location: elsewhere.url }, body: '' },
      error(503, 'Service temporarily unavailable due to an ongoing leader election.'),
    ]) {
      await assert.rejects((await answering(answer)).jobs(), Unreachable);
    }
    assert.equal(elsewhere.requests.length, 0);
  });

  it('names the address that is silent, and the route that it needs', async () => {
    const url = await closedPort();
    await assert.rejects(flinkClient(httpClient(), url).jobs(), (failure) => {
      assert.ok(failure instanceof NotListening);
      assert.equal(failure.reason, 'JobManagerUnreachable');
      return failure.message.includes(new URL(url).host) && failure.message.includes('direct route');
    });
  });

  it('cancels an ended job and deletes a missing jar without complaint', async () => {
    await assert.doesNotReject((await answering(error(409, 'Job cancellation failed'))).cancel(JOB));
    const gone = error(400, 'a.RestHandlerException: File x.jar does not exist in /tmp.');
    await assert.doesNotReject((await answering(gone)).deleteJar('x.jar'));
  });

  it('uploads a jar as a form, under a name that cannot break out of it', async () => {
    const { flink, calls } = await jobManager({ '/jars/upload': { filename: '/tmp/up/1_a.jar' } });
    const content = { size: 6, open: async () => Readable.from([Buffer.from('abc'), Buffer.from('def')]) };
    assert.equal(await flink.uploadJar('a"\r\nb', content), '1_a.jar');
    const form = await new Response(calls[0].body, { headers: calls[0].headers }).formData();
    assert.deepEqual([form.get('jarfile').name, await form.get('jarfile').text()], ['a___b.jar', 'abcdef']);
  });

  it('runs a job under its id, without claiming its savepoint', async () => {
    const { flink, calls } = await jobManager({ '/jars/x.jar/run': { jobid: JOB } });
    const settings = { 'execution.checkpointing.dir': '/c' };
    assert.equal(await flink.run('x.jar', { ...request, settings, restoreFrom: '/s' }), 'started');
    assert.deepEqual(JSON.parse(calls[0].body), {
      jobId: JOB,
      programArgsList: ['a b', ''],
      parallelism: 2,
      flinkConfiguration: { ...settings, 'state.checkpoints.dir': '/c' },
      savepointPath: '/s',
      allowNonRestoredState: false,
      restoreMode: 'NO_CLAIM',
    });
  });

  const submitting = (cause) =>
    `${mainThrew('a.FlinkException', "Failed to execute job 'x'.")}Caused by: ${trace(cause)}`;

  it('recognises a repeated job id on 1.x and 2.x', async () => {
    for (const kind of ['Job', 'Application']) {
      const flink = await answering(error(400, submitting(`a.Duplicate${kind}SubmissionException: again`)));
      assert.equal(await flink.run('x.jar', request), 'duplicate');
    }
  });

  for (const [situation, answer, kind, reason] of [
    ['main() throws', error(500, mainThrew('a.Boom', 'x')), Refused, 'MainThrew'],
    ['its savepoint is missing', error(400, submitting('a.JobInitializationException: x')), Refused, 'JobRejected'],
    ['the dispatcher is late', error(400, submitting('a.TimeoutException')), Unreachable, 'JobManagerUnreachable'],
    [
      'the jar has gone',
      error(500, 'a.RestHandlerException: Jar file /x.jar does not exist'),
      Unreachable,
      'JobManagerUnreachable',
    ],
  ] as const) {
    it(`fails a run or a plan with ${reason} when ${situation}`, async () => {
      const flink = await answering(answer);
      for (const verb of ['run', 'plan']) {
        await assert.rejects(
          flink[verb]('x.jar', request),
          (failure) => failure instanceof kind && failure.reason === reason,
        );
      }
    });
  }
});
