import java.io.IOException;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Executes each statement of a migration at most once. Before it, the file {@code NAME.started} is created exclusively, and
 * after it {@code NAME.done}. Whoever finds only the first cannot know whether the statement has taken effect, and says so.
 */
final class Migrations {
    /** Another JobManager may be at that statement just now. */
    private static final int SECONDS_TO_WAIT = 20;

    private final Path folder;

    Migrations(String folder) {
        this.folder = new Path(folder);
    }

    /** {@code name} is the migration's, with the number of the statement. */
    void execute(TableEnvironment tables, String name, String statement) throws Exception {
        FileSystem files = folder.getFileSystem();
        Path started = new Path(folder, name + ".started");
        Path done = new Path(folder, name + ".done");
        for (int waited = 0; files.exists(started) && !files.exists(done); waited++) {
            if (waited == SECONDS_TO_WAIT) throw new RuntimeException("flink-yarn: migration in doubt " + name);
            Thread.sleep(1000);
        }
        if (files.exists(done)) return;
        create(started);
        try {
            tables.executeSql(statement);
        } catch (RuntimeException refused) {
            files.delete(started, false);
            throw refused;
        }
        create(done);
    }

    private static void create(Path file) throws IOException {
        file.getFileSystem().create(file, FileSystem.WriteMode.NO_OVERWRITE).close();
    }
}
