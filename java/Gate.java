import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.Future;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.dispatcher.DispatcherGateway;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.slf4j.LoggerFactory;

/**
 * Holds an application's main() back. It writes the file {@code ready} once its checks have passed, and calls main()
 * once the operator has written the file {@code open}, whose settings say where the run starts.
 */
final class Gate {
    private static final int POLL_MS = 40;
    /** A standby waits for days, and each look is a request to the NameNode. */
    private static final int SLOWEST_POLL_MS = 500;

    /**
     * Takes the folder of the two files; the id and the name of the warm-up job; {@code preflight} if the program can be
     * tried with that as its last argument; the folder of the old run's checkpoints; an entry class and its arguments.
     */
    static void main(String[] args) throws Throwable {
        Path open = new Path(args[0], "open");
        Program program = new Program(args, 5);
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        Configuration settings = Program.settings();
        // With high availability, a later JobManager may find the gate open.
        if (!exists(open)) {
            String report = args[3].equals("preflight") ? preflight(env, args[4], program) : "";
            warmUp(env, args[0] + "/warm-up", args[1], args[2]);
            write(new Path(args[0], "report"), report);
            write(new Path(args[0], "ready"), "");
        }
        for (int looks = 0; !exists(open); looks++) Thread.sleep(Math.min(Math.max(looks / 10, POLL_MS), SLOWEST_POLL_MS));

        Properties start = new Properties();
        InputStream in = open.getFileSystem().open(open);
        start.load(in);
        in.close();
        for (Object key : start.keySet()) settings.setString((String) key, start.getProperty((String) key));
        Restore.run(program);
    }

    private static void write(Path file, String text) throws IOException {
        OutputStream out = file.getFileSystem().create(file, FileSystem.WriteMode.OVERWRITE);
        out.write(text.getBytes("UTF-8"));
        out.close();
    }

    private static boolean exists(Path file) throws InterruptedException {
        while (true) {
            try {
                return file.getFileSystem().exists(file);
            } catch (IOException outage) {
                Thread.sleep(1000);
            }
        }
    }

    /** Gives the report on the state, or nothing if the script cannot be planned ahead. */
    private static String preflight(StreamExecutionEnvironment env, String checkpoints, Program program) throws Throwable {
        try {
            return Preflight.check(env, checkpoints, program, Preflight.planAside(env, env.getParallelism(), program, "preflight"));
        } catch (Throwable failure) {
            if (Preflight.isNotPlanned(failure)) return "";
            throw failure;
        }
    }

    /** The job goes straight to the dispatcher, since an application may run only one job of its own. */
    private static void warmUp(StreamExecutionEnvironment env, String folder, String id, String name) {
        try {
            Configuration settings = new Configuration((Configuration) env.getConfiguration());
            StreamGraph graph = WarmUp.graph(new StreamExecutionEnvironment(settings), folder, name);
            Object job = graph.getJobGraph(Thread.currentThread().getContextClassLoader(), JobID.fromHexString(id));
            Object executors = Program.field(StreamExecutionEnvironment.class, "executorServiceLoader").get(env);
            Object dispatcher = Program.field(executors.getClass(), "dispatcherGateway").get(executors);
            submit(dispatcher, job);
        } catch (Exception failure) {
            LoggerFactory.getLogger("flink-yarn").warn("The TaskManagers are not warmed up.", failure);
        }
    }

    /** Newer versions take a job only as a part of an application. */
    private static void submit(Object dispatcher, Object job) throws Exception {
        Method submit = methodNamed("submitApplication");
        Object submitted = job;
        if (submit == null) submit = methodNamed("submitJob");
        else {
            Class[] parameters = {Class.forName("org.apache.flink.streaming.api.graph.ExecutionPlan")};
            Class application = Class.forName("org.apache.flink.runtime.application.SingleJobApplication");
            submitted = application.getConstructor(parameters).newInstance(new Object[] {job});
        }
        ((Future) submit.invoke(dispatcher, new Object[] {submitted, aMinute(submit.getParameterTypes()[1])})).get();
    }

    private static Method methodNamed(String name) {
        for (Method method : DispatcherGateway.class.getMethods()) {
            if (method.getName().equals(name)) return method;
        }
        return null;
    }

    /** Flink 1 has a class of its own for it. */
    private static Object aMinute(Class type) throws Exception {
        if (type == Duration.class) return Duration.ofMinutes(1);
        return type.getMethod("minutes", new Class[] {long.class}).invoke(null, new Object[] {Long.valueOf(1)});
    }
}
