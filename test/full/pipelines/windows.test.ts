import assert from 'node:assert/strict';
import { killDaemon } from '../../../sandbox/daemons.ts';
import { startPostgres } from '../../../sandbox/postgres.ts';
import { useSuite } from '../../support/index.ts';
import { useKafka } from '../../support/kafka.ts';
import { livesThrough } from '../../support/pipelines.ts';

/** Each gives its variables, and `read` for the rows that it has. */
const SINKS = {
  'kafka-to-files'(suite) {
    const folder = `/user/flink/${suite.namespace}-totals`;
    async function read() {
      const names = (await suite.hdfs.list(folder)).filter((name) => name.startsWith('part-'));
      const texts = await Promise.all(names.map((name) => suite.hdfs.read(`${folder}/${name}`)));
      return texts.join('').split('\n').filter(Boolean);
    }
    return { variables: { FOLDER: `hdfs://${folder}` }, read };
  },
  async 'kafka-to-jdbc'(suite) {
    const { host, port, sql } = await startPostgres(suite.sandbox, `postgres-${suite.namespace}`);
    suite.beforeTearDown.push(() => killDaemon(suite.sandbox, `postgres-${suite.namespace}`));
    await sql('CREATE TABLE totals (first_placed BIGINT PRIMARY KEY, orders BIGINT)');
    const variables = { URL: `jdbc:postgresql://${host}:${port}/postgres`, PASSWORD: 'no-such-word' };
    return { variables, read: () => sql('SELECT * FROM totals') };
  },
};

for (const [name, startSink] of Object.entries(SINKS))
  describe(`the pipeline ${name}`, function () {
    this.bail(true);
    const suite = useSuite();
    const openTopic = useKafka(suite);

    livesThrough(suite, name, async () => {
      const [topic, { variables, read }] = [await openTopic('orders', 1), await startSink(suite)];

      /** An order's number is its second, so each window that has closed has ten. */
      async function assertExact() {
        const closed = Array.from({ length: Math.floor((topic.sent - 1) / 10) }, (_, n) => `${10 * n},10`);
        assert.deepEqual((await read()).sort(), closed.sort());
      }

      return {
        source: `kafka-${suite.namespace}`,
        variables: { BROKERS: topic.kafka.broker, ...variables },
        // Seven orders leave a window open at nearly every stop.
        write: () => topic.send(7),
        assertExact,
      };
    });
  });
