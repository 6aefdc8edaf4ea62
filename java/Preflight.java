import java.net.URLEncoder;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.StreamPlanEnvironment;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.util.ExceptionUtils;

/** Runs a main() up to its first job, starts nothing, and fails if the old run's state will not fit that job. */
final class Preflight {
    /** Takes the folder of the old run's checkpoints, an entry class and its arguments. */
    static void main(String[] args) throws Throwable {
        StreamExecutionEnvironment flinks = StreamExecutionEnvironment.getExecutionEnvironment();
        Program program = new Program(args, 1);
        StreamGraph graph = plan(flinks, flinks.getParallelism(), program, new String[0]);
        if (graph == null) return;
        String report = "flink-yarn-report:" + URLEncoder.encode(check(flinks, args[0], program, graph), "UTF-8");
        // The request succeeds only if Flink's own environment gets some job to plan. The reply has its description.
        flinks.fromSequence(0, 0).uid("source").setDescription(report).print().uid("sink");
        flinks.executeAsync();
    }

    /**
     * Gives the report on the state, as JSON. {@code checkpoints} is {@code -} if there are none to check, and
     * {@code empty} if the run will start from no snapshot.
     */
    static String check(StreamExecutionEnvironment env, String checkpoints, Program program, StreamGraph graph) throws Throwable {
        if (checkpoints.equals("empty") && graph.getSavepointRestoreSettings().restoreSavepoint())
            throw new RuntimeException("flink-yarn: own snapshot " + graph.getSavepointRestoreSettings().getRestorePath());
        StateCheck check = new StateCheck(env, program);
        check.foresee(graph, checkpoints.matches("-|empty") ? null : Snapshot.newestIn(new Path(checkpoints)));
        graph.getJobGraph(Thread.currentThread().getContextClassLoader(), new JobID());
        return check.reportAsJson();
    }

    /** Null if main() gives no job. It replaces this thread's environment. */
    private static StreamGraph plan(StreamExecutionEnvironment like, int parallelism, Program program, String[] more) throws Throwable {
        Configuration settings = new Configuration((Configuration) like.getConfiguration());
        settings.setString("flinkyarn.preflight", "true");
        settings.setString("parallelism.default", String.valueOf(parallelism));
        StreamPlanEnvironment planner = new StreamPlanEnvironment(settings, Thread.currentThread().getContextClassLoader(), parallelism);
        planner.setAsContext();
        try {
            program.run(more);
        } catch (Throwable thrown) {
            if (planner.getPipeline() == null) throw thrown;
        }
        return (StreamGraph) planner.getPipeline();
    }

    /** Plans a SQL script in a thread of its own, so that this one keeps the environment that can start a job. */
    static StreamGraph planAside(final StreamExecutionEnvironment like, final int parallelism, final Program program, final String mode)
            throws Throwable {
        final Object[] outcome = {null};
        Thread thread = new Thread() {
            public void run() {
                try {
                    outcome[0] = plan(like, parallelism, program, new String[] {mode});
                } catch (Throwable thrown) {
                    outcome[0] = thrown;
                }
            }
        };
        thread.start();
        thread.join();
        if (outcome[0] instanceof Throwable) throw (Throwable) outcome[0];
        if (outcome[0] == null) throw new RuntimeException("flink-yarn: no job");
        return (StreamGraph) outcome[0];
    }

    /** Whether a script has only stopped at a statement that a preflight must not execute. */
    static boolean isNotPlanned(Throwable failure) {
        return ExceptionUtils.findThrowableWithMessage(failure, "flink-yarn: not planned").isPresent();
    }
}
