import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.StreamPlanEnvironment;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.OperatorIDPair;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;

/**
 * Runs a main() up to its first job, starts nothing, and fails if that job has no operator for some of the old run's
 * state. Flink's own plan cannot tell, since it leaves out the ids of chained operators.
 */
final class Preflight {
    /** Takes the folder of the old run's checkpoints, an entry class and its arguments. */
    static void main(String[] args) throws Throwable {
        StreamExecutionEnvironment flinks = StreamExecutionEnvironment.getExecutionEnvironment();
        if (!check(flinks, args[0], new Program(args, 1))) return;
        // The request succeeds only if Flink's own environment gets some job to plan.
        flinks.fromSequence(0, 0).uid("source").print().uid("sink");
        flinks.executeAsync();
    }

    /**
     * Says whether main() gave a job. It replaces this thread's environment. {@code checkpoints} is {@code -} if their
     * state is not to be checked, and {@code empty} if the run will start from no snapshot.
     */
    static boolean check(StreamExecutionEnvironment like, String checkpoints, Program program, String... more)
            throws Throwable {
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        Configuration settings = new Configuration((Configuration) like.getConfiguration());
        StreamPlanEnvironment planner = new StreamPlanEnvironment(settings, loader, like.getParallelism());
        planner.setAsContext();
        try {
            program.run(more);
        } catch (Throwable thrown) {
            if (planner.getPipeline() == null) throw thrown;
        }
        StreamGraph graph = (StreamGraph) planner.getPipeline();
        if (graph == null) return false;
        Set operators = operatorsOf(graph, loader);
        if (checkpoints.equals("empty") && graph.getSavepointRestoreSettings().restoreSavepoint())
            throw new RuntimeException("flink-yarn: own snapshot " + graph.getSavepointRestoreSettings().getRestorePath());
        if (checkpoints.equals("-") || checkpoints.equals("empty")) return true;
        List lacking = new ArrayList();
        for (Object each : statesIn(new Path(checkpoints), loader)) {
            OperatorState state = (OperatorState) each;
            if (hasState(state) && !operators.contains(state.getOperatorID())) lacking.add(describe(state));
        }
        if (lacking.isEmpty()) return true;
        throw new RuntimeException("flink-yarn: no operator for " + String.join("; ", lacking));
    }

    private static Set operatorsOf(StreamGraph graph, ClassLoader loader) {
        Set ids = new HashSet();
        for (Object vertex : graph.getJobGraph(loader, new JobID()).getVertices()) {
            for (Object each : ((JobVertex) vertex).getOperatorIDs()) {
                ids.add(((OperatorIDPair) each).getGeneratedOperatorID());
                ids.add(((OperatorIDPair) each).getUserDefinedOperatorID().orElse(null));
            }
        }
        return ids;
    }

    /** Those of the newest checkpoint, which the old run may replace at any moment. None if it cannot be read. */
    private static Collection statesIn(Path folder, ClassLoader loader) {
        for (int tries = 0; tries < 3; tries++) {
            try {
                Path metadata = newestIn(folder);
                DataInputStream in = new DataInputStream(metadata.getFileSystem().open(metadata));
                try {
                    return Checkpoints.loadCheckpointMetadata(in, loader, metadata.toString()).getOperatorStates();
                } finally {
                    in.close();
                }
            } catch (Exception unreadable) {
                // Only what is certain is refused.
            }
        }
        return new ArrayList();
    }

    private static Path newestIn(Path folder) throws IOException {
        TreeMap complete = new TreeMap();
        for (FileStatus each : folder.getFileSystem().listStatus(folder)) {
            Path metadata = new Path(each.getPath(), "_metadata");
            String name = each.getPath().getName();
            if (name.matches("chk-\\d+") && metadata.getFileSystem().exists(metadata))
                complete.put(Long.valueOf(name.substring(4)), metadata);
        }
        return (Path) complete.get(complete.lastKey());
    }

    /** Records in flight do not count, since a savepoint has none. */
    private static boolean hasState(OperatorState state) {
        for (Object each : state.getStates()) {
            OperatorSubtaskState subtask = (OperatorSubtaskState) each;
            if (subtask.getManagedKeyedState().hasState() || subtask.getManagedOperatorState().hasState()) return true;
        }
        return state.getCoordinatorState() != null;
    }

    /** Flink 2 keeps an operator's name with its state. Flink 1 keeps only the names of the states. */
    private static String describe(OperatorState state) throws Exception {
        String id = "operator " + state.getOperatorID();
        try {
            Optional name = (Optional) OperatorState.class.getMethod("getOperatorName").invoke(state);
            if (name.isPresent()) return id + ", named \"" + name.get() + "\"";
        } catch (NoSuchMethodException flink1) {
            // Told below.
        }
        Set names = new TreeSet();
        for (Object subtask : state.getStates()) {
            for (Object handle : ((OperatorSubtaskState) subtask).getManagedOperatorState())
                names.addAll(((OperatorStateHandle) handle).getStateNameToPartitionOffsets().keySet());
        }
        return names.isEmpty() ? id : id + ", with the state \"" + String.join("\", \"", names) + "\"";
    }
}
