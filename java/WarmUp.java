import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.NullByteKeySelector;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;

/**
 * A job that sums a few numbers in the state backend, writes one checkpoint and ends. A TaskManager that has run it has
 * loaded what a real job needs. It is made of Flink's own classes, since a TaskManager cannot load any from here.
 */
final class WarmUp {
    /** Takes a folder for the checkpoint, and the job's name. */
    static void main(String[] args) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.executeAsync(graph(env, args[0], args[1]));
    }

    static StreamGraph graph(StreamExecutionEnvironment env, String folder, String name) {
        Configuration settings = new Configuration();
        settings.set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, folder);
        // Otherwise so little state would go to the JobManager, and no TaskManager would write a file.
        settings.set(CheckpointingOptions.FS_SMALL_FILE_THRESHOLD, MemorySize.ZERO);
        settings.setString("execution.checkpointing.interval", "200ms");
        settings.setString("execution.checkpointing.min-pause", "0ms");
        settings.setString("execution.runtime-mode", "STREAMING");
        settings.setString("restart-strategy.type", "none");
        settings.setString("pipeline.name", name);
        settings.setString("pipeline.auto-generate-uids", "true");
        env.configure(settings);
        env.fromSequence(1, 10000).keyBy(new NullByteKeySelector(), Types.BYTE).sum(0);
        return env.getStreamGraph();
    }
}
