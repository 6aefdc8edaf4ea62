import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Collection;
import org.apache.flink.runtime.dispatcher.DispatcherGateway;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.slf4j.LoggerFactory;

/**
 * Runs a main(), and gives its job the restore settings that the operator has chosen. In Flink, what a program sets wins
 * over the request and the cluster. So this stands between the program and the dispatcher, where each job has to pass.
 */
final class Restore implements InvocationHandler {
    private final StateCheck check;
    private SavepointRestoreSettings chosen;
    private Object executors;
    private Object dispatcher;
    /** Set if the job must not start, since state would be lost. */
    private volatile RuntimeException refusal;

    private Restore(StateCheck check, SavepointRestoreSettings chosen) {
        this.check = check;
        this.chosen = chosen;
    }

    /** Takes an entry class and its arguments. */
    static void main(String[] args) throws Throwable {
        run(new Program(args, 0));
    }

    /** The operator's settings are those that a new environment has before main() runs. */
    static void run(Program program) throws Throwable {
        program.addPythonJar();
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        Restore restore = new Restore(new StateCheck(env, program), SavepointRestoreSettings.fromConfiguration(env.getConfiguration()));
        restore.intercept(env);
        try {
            program.run(new String[0]);
        } catch (Throwable thrown) {
            if (restore.refusal == null) throw thrown;
        }
        // main() may have wrapped or swallowed it.
        if (restore.refusal != null) throw new RuntimeException(restore.refusal.getMessage());
    }

    /** All environments of one main() share the object that knows the dispatcher. */
    private void intercept(StreamExecutionEnvironment env) throws Exception {
        try {
            executors = Program.field(StreamExecutionEnvironment.class, "executorServiceLoader").get(env);
            Field gateway = Program.field(executors.getClass(), "dispatcherGateway");
            dispatcher = gateway.get(executors);
            Class[] interfaces = {DispatcherGateway.class};
            gateway.set(executors, Proxy.newProxyInstance(DispatcherGateway.class.getClassLoader(), interfaces, this));
        } catch (NoSuchFieldException unknownVersion) {
            LoggerFactory.getLogger("flink-yarn").warn("On this Flink, main() can change how its job is restored.", unknownVersion);
        }
        Executions.report(this);
    }

    /** A job is about to be executed. By the time that it reaches the dispatcher, Flink 1 has fixed its operators' ids. */
    void beforeExecution(StreamGraph graph) throws Throwable {
        try {
            chosen = check.apply(graph, chosen);
        } catch (RuntimeException failure) {
            if (String.valueOf(failure.getMessage()).startsWith("flink-yarn: ")) refusal = failure;
            throw failure;
        }
    }

    public Object invoke(Object proxy, Method method, Object[] args) throws Throwable {
        if (method.getName().equals("submitJob")) overrule(args[0]);
        // For a request to run a jar, newer versions wrap the job in an application.
        if (method.getName().equals("submitApplication")) overrule(get(args[0], "getExecutionPlan"));
        try {
            return method.invoke(dispatcher, args);
        } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
        }
    }

    /** A job is a JobGraph in Flink 1, and a StreamGraph in Flink 2. */
    private void overrule(Object job) throws Exception {
        SavepointRestoreSettings own = (SavepointRestoreSettings) get(job, "getSavepointRestoreSettings");
        if (own.restoreSavepoint() && !chosen.restoreSavepoint()) {
            forget(get(job, "getJobID"));
            refusal = new RuntimeException("flink-yarn: own snapshot " + own.getRestorePath());
            throw refusal;
        }
        if (!own.toString().equals(chosen.toString()))
            LoggerFactory.getLogger("flink-yarn").info("The job starts with " + chosen + ", and not with the program's " + own + ".");
        Class[] parameters = {SavepointRestoreSettings.class};
        job.getClass().getMethod("setSavepointRestoreSettings", parameters).invoke(job, new Object[] {chosen});
    }

    /** An application that has noted a job's id would wait for that job for ever, and never report that main() has failed. */
    private void forget(Object id) throws Exception {
        for (Field field : executors.getClass().getDeclaredFields()) {
            if (field.getType() != Collection.class) continue;
            Collection ids = (Collection) Program.field(executors.getClass(), field.getName()).get(executors);
            if (ids.contains(id)) ids.remove(id);
        }
    }

    private static Object get(Object of, String getter) throws Exception {
        return of.getClass().getMethod(getter).invoke(of, new Object[0]);
    }
}
