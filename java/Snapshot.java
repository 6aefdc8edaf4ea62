import java.io.BufferedOutputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.StringUtils;

/** The metadata of a checkpoint or a savepoint. */
final class Snapshot {
    /** By operator id. */
    final Map states;

    private final Path file;
    private final byte[] bytes;

    /** Takes its folder, or its metadata file. */
    Snapshot(Path path) throws IOException {
        file = path.getFileSystem().getFileStatus(path).isDir() ? new Path(path, "_metadata") : path;
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        IOUtils.copyBytes(file.getFileSystem().open(file), content);
        bytes = content.toByteArray();
        states = statesOf(load());
    }

    /** The newest checkpoint of a live run, which may replace it at any moment. Null if none can be read. */
    static Snapshot newestIn(Path folder) {
        for (int tries = 0; tries < 3; tries++) {
            try {
                TreeMap complete = new TreeMap();
                for (FileStatus each : folder.getFileSystem().listStatus(folder)) {
                    String name = each.getPath().getName();
                    if (name.matches("chk-\\d+") && folder.getFileSystem().exists(new Path(each.getPath(), "_metadata")))
                        complete.put(Long.valueOf(name.substring(4)), each.getPath());
                }
                return new Snapshot((Path) complete.get(complete.lastKey()));
            } catch (Exception unreadable) {
                // Only what is certain is refused.
            }
        }
        return null;
    }

    private CheckpointMetadata load() throws IOException {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
        return Checkpoints.loadCheckpointMetadata(in, Thread.currentThread().getContextClassLoader(), file.toString());
    }

    private static Map statesOf(CheckpointMetadata metadata) {
        Map byId = new LinkedHashMap();
        for (Object each : metadata.getOperatorStates()) byId.put(((OperatorState) each).getOperatorID().toHexString(), each);
        return byId;
    }

    /**
     * Writes metadata in which each new id has the state of its old one, and no other is left, and gives its path. The file
     * goes beside the first, because it refers to the state's files by their names alone. Flink's own way, a uid hash, would
     * not move the state of a source's enumerator.
     */
    String rewritten(Map oldIds) throws Exception {
        CheckpointMetadata metadata = load();
        Map unused = statesOf(metadata);
        metadata.getOperatorStates().clear();
        for (Object id : oldIds.keySet()) {
            if (!unused.containsKey(oldIds.get(id))) unused = statesOf(load());
            Object state = unused.remove(oldIds.get(id));
            Program.field(OperatorState.class, "operatorID").set(state, new OperatorID(StringUtils.hexStringToByte((String) id)));
            metadata.getOperatorStates().add(state);
        }
        Path beside = new Path(file.getParent(), "_metadata-" + UUID.randomUUID());
        OutputStream out = new BufferedOutputStream(beside.getFileSystem().create(beside, FileSystem.WriteMode.NO_OVERWRITE));
        Checkpoints.storeCheckpointMetadata(metadata, out);
        out.close();
        return beside.toString();
    }

    /** Flink also counts an empty list, and the placeholder of merged files. To drop those loses nothing. */
    static boolean hasState(OperatorState state) {
        for (Object each : state.getStates()) {
            OperatorSubtaskState subtask = (OperatorSubtaskState) each;
            if (subtask.getManagedKeyedState().hasState() || subtask.getRawKeyedState().hasState()) return true;
        }
        return state.getCoordinatorState() != null || !namesOf(state).isEmpty();
    }

    /** Those of its lists and broadcast states that have entries. */
    static Collection namesOf(OperatorState state) {
        Collection names = new TreeSet();
        for (Object each : state.getStates()) {
            List handles = new ArrayList(((OperatorSubtaskState) each).getManagedOperatorState());
            handles.addAll(((OperatorSubtaskState) each).getRawOperatorState());
            for (Object handle : handles) {
                Map lists = ((OperatorStateHandle) handle).getStateNameToPartitionOffsets();
                for (Object name : lists.keySet()) {
                    if (((OperatorStateHandle.StateMetaInfo) lists.get(name)).getOffsets().length > 0) names.add(name);
                }
            }
        }
        return names;
    }

    /** An unaligned checkpoint holds the records that were between two operators. */
    boolean hasRecordsInFlight() {
        for (Object state : states.values()) {
            for (Object each : ((OperatorState) state).getStates()) {
                OperatorSubtaskState subtask = (OperatorSubtaskState) each;
                if (subtask.getInputChannelState().hasState() || subtask.getResultSubpartitionState().hasState()) return true;
            }
        }
        return false;
    }
}
