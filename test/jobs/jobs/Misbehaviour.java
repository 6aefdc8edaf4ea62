package jobs;

import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.reflect.Field;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.LinkedList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.lang3.ArrayUtils;

/** What a careless program can do to the JVM that runs it. */
final class Misbehaviour {
    private Misbehaviour() {}

    /** Flink intercepts System.exit only in threads that descend from main()'s, and those of the common pool do not. */
    static void exitInPool(int code) throws InterruptedException {
        // Future.get() might run the task in this thread.
        CountDownLatch returned = new CountDownLatch(1);
        ForkJoinPool.commonPool().execute(() -> {
            try {
                System.exit(code);
            } finally {
                returned.countDown();
            }
        });
        returned.await();
    }

    /** Blocks if the options name this stage, as a call to a server that never answers would. */
    static void hangIfAsked(Options options, String stage) throws InterruptedException {
        if (!options.text("--hang", "").equals(stage)) return;
        while (!options.has("--hang-while") || new File(options.text("--hang-while", "")).exists()) Thread.sleep(200);
    }

    private static Object unsafe() throws ReflectiveOperationException {
        Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        return instance.get(null);
    }

    /** A segmentation fault, as from a native library. */
    static void crash() throws ReflectiveOperationException {
        unsafe().getClass().getMethod("putAddress", long.class, long.class).invoke(unsafe(), 0L, 0L);
    }

    /** Takes a GiB outside every limit of the JVM, as a native library can. */
    private static void leakNativeMemory() throws ReflectiveOperationException {
        Class<?> type = unsafe().getClass();
        Object address = type.getMethod("allocateMemory", long.class).invoke(unsafe(), 1L << 30);
        type.getMethod("setMemory", long.class, long.class, byte.class).invoke(unsafe(), address, 1L << 30, (byte) 1);
    }

    /** Acts once, if {@code <file>.<process>} exists and says {@code native}, {@code heap} or {@code metaspace}. */
    static void exhaustIfAsked(String file, String process) throws Exception {
        File request = new File(file + "." + process);
        if (request.length() == 0) return;
        String memory = Files.readAllLines(request.toPath()).get(0);
        if (!request.delete()) return;
        if (memory.equals("native")) leakNativeMemory();
        if (memory.equals("metaspace")) leakClasses(1 << 20);
        for (List<byte[]> blocks = new LinkedList<>(); memory.equals("heap"); ) blocks.add(new byte[1 << 20]);
    }

    /** The same for the JobManager, from a thread that main() leaves behind. */
    static void exhaustOnDemand(String file) {
        Thread watcher = new Thread(() -> {
            try {
                for (; ; Thread.sleep(100)) exhaustIfAsked(file, "jobmanager");
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        });
        watcher.setDaemon(true);
        watcher.start();
    }

    /** Ends in an OutOfMemoryError, and the heap stays full. */
    static void fillHeap() {
        List<byte[]> blocks = new LinkedList<>();
        keep(blocks);
        while (true) blocks.add(new byte[1 << 16]);
    }

    /** Loads classes that can never be unloaded, until they take that much metaspace. */
    static void leakClasses(long mebibytes) throws ClassNotFoundException {
        List<Class<?>> classes = new ArrayList<>();
        keep(classes);
        // A large class that needs nothing but the JDK, so that few copies are enough.
        URL[] jar = {ArrayUtils.class.getProtectionDomain().getCodeSource().getLocation()};
        // Otherwise a collection on the way would unload earlier programs, and more would leak than was asked for.
        System.gc();
        MemoryPoolMXBean metaspace = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getName().equals("Metaspace"))
                .findAny()
                .get();
        long goal = metaspace.getUsage().getUsed() + (mebibytes << 20);
        while (metaspace.getUsage().getUsed() < goal) {
            classes.add(new URLClassLoader(jar, null).loadClass(ArrayUtils.class.getName()));
        }
    }

    /** Through a thread that nobody stops, which is how real programs leak. */
    private static void keep(Object held) {
        Thread keeper = new Thread(() -> {
            while (true) LockSupport.park(held);
        });
        keeper.setDaemon(true);
        keeper.start();
    }
}
