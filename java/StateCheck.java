import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.DeserializationFeature;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.slf4j.LoggerFactory;

/** Sees to it that state goes only to the operator that wrote it. It does the same in a preflight as in the run itself. */
final class StateCheck {
    /** src/launch/restore.ts explains each field. */
    static final class Request {
        public String run;
        public String record;
        public String previousRecord;
        public boolean isScript;
        public boolean isSameScript;
        public int previousParallelism;
        public boolean isOwnSnapshot;
        public boolean allowNonRestoredState;
        public String[] dropState = {};
    }

    /** What became of the state. */
    static final class Report {
        public String run;
        /** False if it is not known what the old operators were, or if there was no snapshot to look at. */
        public boolean isChecked;
        public List verdicts = new ArrayList();
        public List obstacles = new ArrayList();
        /** The names of the dropped operators that the spec does not allow for. */
        public List refused = new ArrayList();
        /** Set by a preflight after migrations, if the old script can no longer be planned. */
        public boolean cannotRollBack;
    }

    /** The file in a revision's folder that says what its operators are. Its latest run has written it. */
    static final class Record {
        public Operator[] operators;
        /** Set if its checkpoints are unaligned. */
        public String digestOfRecords;
        public Report report;
        public List ends;
        /** Of its widest operator. */
        public int parallelism;
    }

    final Report report = new Report();

    private final ObjectMapper json = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
    private final StreamExecutionEnvironment env;
    private final Program program;
    private final Request request;
    private Operators job;

    /** {@code env} has the settings from before main() ran. */
    StateCheck(StreamExecutionEnvironment env, Program program) throws Exception {
        this.env = env;
        this.program = program;
        request = (Request) json.readValue(URLDecoder.decode(option(env.getConfiguration(), "flinkyarn.state", "{}"), "UTF-8"), Request.class);
        report.run = request.run;
    }

    static String option(ReadableConfig settings, String key, String otherwise) {
        return (String) settings.get(ConfigOptions.key(key).stringType().defaultValue(otherwise));
    }

    /** For a preflight. {@code snapshot} is null if there is none to check. */
    void foresee(StreamGraph graph, Snapshot snapshot) throws Throwable {
        if (graph.getJobType() == JobType.BATCH) return;
        job = new Operators(graph, request.isScript);
        if (snapshot != null) fit(snapshot);
        if (isRefused()) throw refusal();
        boolean hasMigrated = !option(env.getConfiguration(), "flinkyarn.migrations", "").isEmpty();
        if (hasMigrated && request.previousParallelism > 0) report.cannotRollBack = failsToPlan();
    }

    /** For the run itself. Gives the settings that restore each operator's own state. */
    SavepointRestoreSettings apply(StreamGraph graph, SavepointRestoreSettings chosen) throws Throwable {
        if (graph.getJobType() == JobType.BATCH || request.record == null) return chosen;
        job = new Operators(graph, request.isScript);
        Snapshot snapshot = chosen.restoreSavepoint() ? read(new Path(chosen.getRestorePath())) : null;
        Fit fit = snapshot == null ? null : fit(snapshot);
        if (isRefused() && hasStartedBefore()) return chosen;
        if (isRefused()) throw refusal();
        SavepointRestoreSettings settings = fit == null || !fit.needsRewrite() ? chosen : moving(fit, snapshot, chosen);
        record();
        return settings;
    }

    /** Null where Flink will say better what is wrong with it. */
    private Snapshot read(Path path) throws IOException {
        try {
            return new Snapshot(path);
        } catch (FileNotFoundException absent) {
            return null;
        } catch (IOException unreadable) {
            if (request.isScript || request.isOwnSnapshot) throw unreadable;
            return null;
        }
    }

    private SavepointRestoreSettings moving(Fit fit, Snapshot snapshot, SavepointRestoreSettings chosen) throws Exception {
        if (request.isOwnSnapshot) {
            try {
                return with(chosen, "restorePath", snapshot.rewritten(fit.oldIds));
            } catch (IOException unwritable) {
                if (!fit.isByPlace()) throw unwritable;
            }
        }
        if (fit.isByPlace()) job.removeUids();
        // All that is left over has been allowed for.
        return with(chosen, "allowNonRestoredState", Boolean.TRUE);
    }

    /** Each version of Flink has other methods to make these settings. */
    private static SavepointRestoreSettings with(SavepointRestoreSettings settings, String field, Object value) throws Exception {
        Program.field(SavepointRestoreSettings.class, field).set(settings, value);
        return settings;
    }

    private Fit fit(Snapshot snapshot) throws Throwable {
        Record previous = recordAt(request.previousRecord);
        boolean isEdited = request.previousParallelism > 0 && !request.isSameScript;
        List olds = previous != null ? Arrays.asList(previous.operators) : request.previousParallelism > 0 ? planPrevious() : null;
        Fit fit = new Fit(snapshot, olds == null ? new ArrayList() : olds, job, request.isSameScript, !isEdited);
        report.isChecked = olds != null || request.isSameScript;
        report.verdicts = fit.verdicts;
        report.obstacles = fit.obstacles;
        // A preflight sees a checkpoint, where the run will get a savepoint if the old one can take it.
        boolean isInFlight = request.run != null && previous != null && previous.digestOfRecords != null && snapshot.hasRecordsInFlight();
        if (isInFlight && !previous.digestOfRecords.equals(job.digestOfRecords()))
            report.obstacles.add("The checkpoint holds records in flight, and the new program sends other records. Let the old program stop with a savepoint.");
        for (Object each : fit.verdicts) {
            Fit.Verdict verdict = (Fit.Verdict) each;
            // Without the old script's plan, a source cannot be told from any other operator.
            verdict.mustBeNamed |= isEdited && olds == null;
            if (verdict.is.equals("dropped") && !mayDrop(verdict)) report.refused.add(verdict.name);
        }
        return fit;
    }

    private boolean mayDrop(Fit.Verdict verdict) {
        for (String id : request.dropState) {
            if (verdict.id.startsWith(id)) return true;
        }
        return request.allowNonRestoredState && !verdict.mustBeNamed;
    }

    private boolean isRefused() {
        return !report.refused.isEmpty() || !report.obstacles.isEmpty();
    }

    private RuntimeException refusal() throws IOException {
        return new RuntimeException("flink-yarn: state does not fit " + reportAsJson());
    }

    String reportAsJson() throws IOException {
        return json.writeValueAsString(report);
    }

    /** A later JobManager of a highly available application runs main() again, and then recovers the job that it had. */
    private boolean hasStartedBefore() {
        Record own = recordAt(request.record);
        return own != null && own.report != null && request.run.equals(own.report.run);
    }

    /** Null if the old script cannot be planned. */
    private List planPrevious() {
        try {
            return new Operators(Preflight.planAside(env, request.previousParallelism, program, "previous"), true).all;
        } catch (Throwable failure) {
            LoggerFactory.getLogger("flink-yarn").warn("The previous script cannot be planned.", failure);
            return null;
        }
    }

    private boolean failsToPlan() {
        try {
            Preflight.planAside(env, request.previousParallelism, program, "previous");
            return false;
        } catch (Throwable failure) {
            return !Preflight.isNotPlanned(failure);
        }
    }

    /** Null if it cannot be read, as for a run of an older release, or one on another cluster. */
    private Record recordAt(String uri) {
        try {
            if (uri == null) return null;
            InputStream in = new Path(uri).getFileSystem().open(new Path(uri));
            return (Record) json.readValue(in, Record.class);
        } catch (Exception unreadable) {
            return null;
        }
    }

    /** In the background, since the job is paused meanwhile. */
    private void record() throws Exception {
        Record record = new Record();
        record.operators = (Operator[]) job.all.toArray(new Operator[0]);
        record.report = report;
        record.ends = End.allOf(job);
        for (Operator each : record.operators) record.parallelism = Math.max(record.parallelism, each.node.getParallelism());
        if (job.graph.getCheckpointConfig().isUnalignedCheckpointsEnabled()) record.digestOfRecords = job.digestOfRecords();
        new Thread(new Writer(new Path(request.record), json.writeValueAsBytes(record)), "flink-yarn record").start();
    }

    private static final class Writer implements Runnable {
        private final Path file;
        private final byte[] content;

        Writer(Path file, byte[] content) {
            this.file = file;
            this.content = content;
        }

        public void run() {
            try {
                OutputStream out = file.getFileSystem().create(file, FileSystem.WriteMode.OVERWRITE);
                out.write(content);
                out.close();
            } catch (IOException failure) {
                LoggerFactory.getLogger("flink-yarn").warn("The job's operators are not recorded.", failure);
            }
        }
    }
}
