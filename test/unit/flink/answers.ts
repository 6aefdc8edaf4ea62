export const JOB = 'a'.repeat(32);

export const overviewOf = (state) => ({
  jobs: [
    {
      jid: JOB,
      name: 'counter',
      state,
      'last-modification': 5,
      'start-time': 2,
      duration: 1234,
      tasks: { total: 21, created: 1, scheduled: 2, deploying: 3, initializing: 4, running: 5, finished: 6 },
    },
  ],
});

export const summaryOf = (state) => ({
  id: JOB,
  name: 'counter',
  state,
  changedAt: 5,
  tasks: { total: 21, waiting: 3, restoring: 7, running: 5, finished: 6 },
});

/** What Flink answers, by path, about a job that has failed once. */
export const answersOf = (state) => ({
  '/jobs/overview': overviewOf(state),
  [`/jobs/${JOB}`]: { state, duration: 1234, now: 9000 },
  [`/jobs/${JOB}/accumulators`]: { 'user-task-accumulators': [{ name: 'seen', type: 'LongCounter', value: '20' }] },
  [`/jobs/${JOB}/exceptions`]: { exceptionHistory: { entries: [{ timestamp: 5, stacktrace: 'a.Boom: x' }] } },
});
