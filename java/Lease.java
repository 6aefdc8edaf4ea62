import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.slf4j.LoggerFactory;

/**
 * Runs a JobManager or a TaskManager for as long as HDFS or the ResourceManager confirms that it may work, and halts the
 * JVM when neither has for the length of the lease. All times are milliseconds on this JVM's own clock.
 */
public final class Lease extends Thread {
    static final long SECOND = 1000;
    private static final long HOLD = 24 * 3600 * SECOND;
    private static final long FIRST_ANSWER = 300 * SECOND;
    private static final int EXIT_CODE = 113;

    final boolean isJobManager;
    final long length;
    /** How often it is renewed. */
    final long period;
    /** Why the last question got no answer, until one gets a yes. */
    volatile Throwable failure;

    private final CountDownLatch granted = new CountDownLatch(1);
    private long confirmedAt = now();
    private volatile long heldUntil = now();

    /** Takes Flink's main class and its arguments. A process that starts after a revocation never gets to call that. */
    public static void main(String[] args) throws Exception {
        // This also sets logging up. If another thread logged meanwhile, Flink could get loggers that write nothing.
        Configuration settings = GlobalConfiguration.loadConfiguration(".");
        Lease lease = new Lease(settings, !args[0].endsWith("TaskExecutorRunner"));
        new Witnesses(lease, settings).start();
        Gauges.offer();
        if (!lease.granted.await(FIRST_ANSWER, TimeUnit.MILLISECONDS)) lease.halt("neither HDFS nor YARN has granted its lease");
        lease.start();
        Object rest = Arrays.copyOfRange(args, 1, args.length);
        Class.forName(args[0]).getMethod("main", new Class[] {String[].class}).invoke(null, new Object[] {rest});
    }

    private Lease(Configuration settings, boolean isJobManager) {
        super("flink-yarn lease");
        setDaemon(true);
        this.isJobManager = isJobManager;
        length = Long.parseLong(settings.getString("flinkyarn.lease.millis", ""));
        period = Math.min((isJobManager ? 5 : 15) * SECOND, length / 3);
    }

    static long now() {
        return System.nanoTime() / 1000000;
    }

    /** A yes counts from its question, since it may have been long on its way. One that is too old grants nothing. */
    synchronized void confirm(long askedAt) {
        confirmedAt = Math.max(confirmedAt, askedAt);
        failure = null;
        if (age() < period) granted.countDown();
    }

    /** A hold lets both servers be down on purpose. */
    void setHeld(boolean isHeld, long askedAt) {
        heldUntil = isHeld ? askedAt + HOLD : askedAt;
    }

    synchronized long age() {
        return now() - confirmedAt;
    }

    /** This thread only looks at the clock, since a call to either server can block. */
    public void run() {
        for (long left = length; left > 0; left = Math.max(length - age(), heldUntil - now()))
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(Math.min(left, 100)));
        halt("neither HDFS nor YARN has confirmed its lease for " + length / SECOND + " s");
    }

    /** A log that blocks must not keep the JVM alive. A lack of memory is the program's fault, and gets another code. */
    void halt(final String why) {
        final Throwable cause = failure;
        try {
            Thread logging = new Thread() {
                public void run() {
                    LoggerFactory.getLogger("flink-yarn").error("This process halts itself, since " + why + ".", cause);
                }
            };
            logging.start();
            logging.join(200);
        } catch (Throwable unlogged) {
            // The exit code says the same.
        }
        Runtime.getRuntime().halt(cause instanceof OutOfMemoryError ? 1 : EXIT_CODE);
    }
}
