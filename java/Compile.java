import java.io.File;
import java.io.FileOutputStream;
import java.util.Map;
import org.codehaus.janino.SimpleCompiler;

/** Compiles a file into the working directory. This runs in a JVM of its own, where no program's Janino can hide Flink's. */
final class Compile {
    /** Takes the file's name. */
    static void main(String[] args) throws Exception {
        SimpleCompiler compiler = new SimpleCompiler();
        compiler.setDebuggingInformation(true, true, false);
        compiler.cookFile(args[0]);
        Map classes = compiler.getBytecodes();
        for (Object name : classes.keySet()) {
            File file = new File(((String) name).replace('.', '/') + ".class");
            file.getParentFile().mkdirs();
            FileOutputStream out = new FileOutputStream(file);
            out.write((byte[]) classes.get(name));
            out.close();
        }
    }
}
