import assert from 'node:assert/strict';
import { killDaemon } from '../../sandbox/daemons.ts';
import { eventually } from '../../sandbox/eventually.ts';
import { kafkaJobJar, openShop, startKafka } from '../../sandbox/kafka.ts';
import { isReady } from './jobs.ts';

const CUSTOMERS = 97;

/** A FlinkJob that runs the Kafka example, with the producer of its orders and the consumer of its counts. */
class KafkaJob {
  sent = 0;
  /** What a read_committed consumer has got. */
  counts = [];
  #marks = 0;
  #shop;
  #timer;

  constructor(suite, kafka, name) {
    Object.assign(this, { suite, kafka, name });
  }

  async open(partitions) {
    const { suite, kafka, name } = this;
    this.#shop = await openShop(suite.sandbox, { broker: kafka.broker, name, partitions }, (fields) => {
      if (fields[0] === 'mark') this.#marks += 1;
      else this.counts.push(fields);
    });
  }

  close() {
    this.produce(0);
    this.#shop.close();
  }

  /** `padding` makes each order so many bytes longer. */
  send(orders, padding = 0) {
    const order = () => `c${this.sent % CUSTOMERS},${this.sent++},${'x'.repeat(padding)}\n`;
    this.#shop.send(Array.from({ length: orders }, order).join(''));
  }

  /** Keeps sending so many orders a second. */
  produce(rate, padding = 0) {
    clearInterval(this.#timer);
    if (rate > 0) this.#timer = setInterval(() => this.send(rate / 10, padding), 100);
  }

  /** `options` are those of kafka.Troubled; without any, the example itself runs. */
  spec({ options = [], brokers = this.kafka.broker, job, flinkConfiguration, ...rest } = {}) {
    const entryClass = options.length > 0 ? 'kafka.Troubled' : 'example.OrderCounts';
    const args = ['--brokers', brokers, '--from', this.name, '--to', `${this.name}-counts`, ...options];
    return {
      ...rest,
      job: { jarURI: this.kafka.jar, entryClass, args, ...job },
      flinkConfiguration: { 'state.backend.type': 'rocksdb', ...flinkConfiguration },
    };
  }

  create(change) {
    return this.suite.applyJob(this.name, this.spec(change));
  }

  edit(change) {
    return this.patch(this.spec(change));
  }

  patch(spec) {
    return this.suite.patch('flinkjob', this.name, { spec });
  }

  async remove() {
    this.close();
    await this.patch({ deletionPolicy: 'cancel' });
    await this.suite.delete('flinkjob', this.name);
  }

  async untilReady() {
    return (await this.suite.untilJob(this.name, isReady)).status;
  }

  /** Waits until each transaction that is open now has been committed, has been aborted or has expired. */
  async untilTransactionsEnd() {
    const known = this.#marks;
    this.#shop.send('mark\n');
    await eventually(() => this.#marks > known, Boolean, { what: 'the open transactions to end', timeoutMs: 180_000 });
  }

  /** Waits until all that has been sent so far is counted: each order once, and each customer's from 1 without a gap. */
  async assertExactlyOnce() {
    const { sent } = this;
    const missing = () => sent - new Set(this.counts.map(([, order]) => order).filter((order) => order < sent)).size;
    await eventually(missing, (left) => left === 0, { what: `the counts of ${sent} orders`, timeoutMs: 180_000 });
    assert.equal(new Set(this.counts.map(([, order]) => order)).size, this.counts.length, 'An order is counted twice');
    const last = new Map();
    for (const [customer, order, count] of this.counts) {
      assert.equal(Number(count), (last.get(customer) ?? 0) + 1, `The count of ${customer} at order ${order}`);
      last.set(customer, Number(count));
    }
  }
}

/** Gives a suite a broker. Returns a function that makes the topics of a job, and gives the job, not yet created. */
export function useKafka(suite) {
  const daemon = `kafka-${suite.namespace}`;
  const kafka = { jar: `hdfs://${suite.hdfsDir}/order-counts.jar` };
  const jobs = [];
  before('start Kafka', async function () {
    this.timeout(30 * 60_000);
    await suite.hdfs.upload(await kafkaJobJar(), kafka.jar);
    kafka.broker = await startKafka(suite.sandbox, daemon);
  });
  const closeAll = async () => {
    for (const job of jobs) job.close();
    await killDaemon(suite.sandbox, daemon);
  };
  suite.beforeTearDown.push(closeAll);
  return async (name, partitions = 4) => {
    jobs.push(new KafkaJob(suite, kafka, name));
    await jobs.at(-1).open(partitions);
    return jobs.at(-1);
  };
}
