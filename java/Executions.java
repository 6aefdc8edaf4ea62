import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import org.apache.flink.core.execution.PipelineExecutor;
import org.apache.flink.core.execution.PipelineExecutorFactory;
import org.apache.flink.core.execution.PipelineExecutorServiceLoader;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironmentFactory;
import org.apache.flink.streaming.api.graph.StreamGraph;

/** Stands before each object on the way from the factory of environments to the executor, which gets a job's graph. */
final class Executions implements InvocationHandler {
    private final Object target;
    private final Restore listener;

    private Executions(Object target, Restore listener) {
        this.target = target;
        this.listener = listener;
    }

    /** Tells the listener of each job that is executed in an environment which main() asks for. */
    static void report(Restore listener) throws Exception {
        Class type = StreamExecutionEnvironmentFactory.class;
        ThreadLocal factory = (ThreadLocal) Program.field(StreamExecutionEnvironment.class, "threadLocalContextEnvironmentFactory").get(null);
        Method install = StreamExecutionEnvironment.class.getDeclaredMethod("initializeContextEnvironment", new Class[] {type});
        install.setAccessible(true);
        install.invoke(null, new Object[] {before(factory.get(), type, listener)});
    }

    private static Object before(Object target, Class type, Restore listener) {
        return Proxy.newProxyInstance(type.getClassLoader(), new Class[] {type}, new Executions(target, listener));
    }

    public Object invoke(Object proxy, Method method, Object[] args) throws Throwable {
        if (method.getName().equals("execute") && args[0] instanceof StreamGraph) listener.beforeExecution((StreamGraph) args[0]);
        Object result;
        try {
            result = method.invoke(target, args);
        } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
        }
        if (result instanceof StreamExecutionEnvironment) {
            Field executors = Program.field(StreamExecutionEnvironment.class, "executorServiceLoader");
            executors.set(result, before(executors.get(result), PipelineExecutorServiceLoader.class, listener));
        }
        Class type = method.getReturnType();
        return type == PipelineExecutorFactory.class || type == PipelineExecutor.class ? before(result, type, listener) : result;
    }
}
