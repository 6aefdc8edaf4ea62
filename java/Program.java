import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.client.program.PackagedProgramUtils;
import org.apache.flink.client.program.StreamContextEnvironment;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.MutableURLClassLoader;

/** A main() and its arguments. Making one checks the class, and runs none of its code. */
final class Program {
    /** Flink adds this jar only when PythonDriver is the entry class that it calls itself. Otherwise null. */
    private final URL pythonJar;

    private final Method main;
    private final String[] args;

    /** The entry class is at the position {@code first}, and its arguments follow, each with one character before it. */
    Program(String[] call, int first) throws Exception {
        String name = call[first];
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        pythonJar = PackagedProgramUtils.isPython(name).booleanValue() ? PackagedProgramUtils.getPythonJar() : null;
        if (pythonJar != null) ((MutableURLClassLoader) loader).addURL(pythonJar);
        args = new String[call.length - first - 1];
        for (int n = 0; n < args.length; n++) args[n] = call[first + 1 + n].substring(1);
        main = mainOf(name, loader);
    }

    private static Method mainOf(String name, ClassLoader loader) {
        Method found = null;
        try {
            Class entry = Class.forName(name, false, loader);
            if (!Modifier.isPublic(entry.getModifiers())) throw new RuntimeException("flink-yarn: not public: " + name);
            found = entry.getMethod("main", new Class[] {String[].class});
        } catch (ClassNotFoundException absent) {
            throw new RuntimeException("flink-yarn: no class " + name);
        } catch (LinkageError broken) {
            throw new RuntimeException("flink-yarn: cannot load " + name, broken);
        } catch (NoSuchMethodException absent) {
            throw new RuntimeException("flink-yarn: no main() in " + name);
        }
        if (Modifier.isStatic(found.getModifiers())) return found;
        throw new RuntimeException("flink-yarn: not static: " + name);
    }

    /** The cluster's settings, from which every environment that main() asks for is made. */
    static Configuration settings() throws Exception {
        Object env = StreamExecutionEnvironment.getExecutionEnvironment();
        return (Configuration) field(StreamContextEnvironment.class, "clusterConfiguration").get(env);
    }

    static Field field(Class type, String name) throws NoSuchFieldException {
        Field field = type.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    /** Lets the TaskManagers have Python's jar, if the program needs it. */
    void addPythonJar() throws Exception {
        if (pythonJar == null) return;
        List jars = new ArrayList((List) settings().get(PipelineOptions.JARS));
        jars.add(pythonJar.toString());
        settings().set(PipelineOptions.JARS, jars);
    }

    void run(String... more) throws Throwable {
        String[] all = (String[]) Arrays.copyOf(args, args.length + more.length);
        System.arraycopy(more, 0, all, args.length, more.length);
        try {
            main.invoke(null, new Object[] {all});
        } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
        }
    }
}
