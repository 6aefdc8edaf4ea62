package jobs;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.reflect.Field;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.LinkedList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.lang3.ArrayUtils;

/** What a careless main() can do to the JVM that runs it. */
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

    /** A segmentation fault, as from a native library. */
    static void crash() throws ReflectiveOperationException {
        Class<?> unsafe = Class.forName("sun.misc.Unsafe");
        Field instance = unsafe.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        unsafe.getMethod("putAddress", long.class, long.class).invoke(instance.get(null), 0L, 0L);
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
