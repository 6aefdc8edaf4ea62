package sql;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.factories.CatalogFactory;

/**
 * The catalog type {@code noting}. It has the table {@code known}, and the table {@code frozen} for Iceberg's connector in
 * its {@code warehouse}. It appends the name of each table that is created or dropped to its {@code file}.
 */
public class NotingCatalogs implements CatalogFactory {
    @Override
    public String factoryIdentifier() {
        return "noting";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Collections.emptySet();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Collections.emptySet();
    }

    @Override
    public Catalog createCatalog(Context context) {
        return new GenericInMemoryCatalog(context.getName(), "db") {
            @Override
            public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
                Map<String, String> options = new HashMap<>();
                options.put("connector", "datagen");
                if (path.getObjectName().equals("frozen")) {
                    options.put("connector", "iceberg");
                    options.put("catalog-name", "frozen");
                    options.put("catalog-type", "hadoop");
                    options.put("warehouse", context.getOptions().get("warehouse"));
                } else if (!path.getObjectName().equals("known")) return super.getTable(path);
                return CatalogTable.newBuilder().schema(Schema.newBuilder().column("x", "INT").build()).options(options).build();
            }

            @Override
            public boolean tableExists(ObjectPath path) {
                return path.getObjectName().matches("known|frozen") || super.tableExists(path);
            }

            @Override
            public void createTable(ObjectPath path, CatalogBaseTable table, boolean ignoreIfExists) {
                if (!path.getObjectName().equals("known")) note(path.getObjectName());
            }

            @Override
            public void dropTable(ObjectPath path, boolean ignoreIfNotExists) {
                note("dropped " + path.getObjectName());
            }

            private void note(String change) {
                try {
                    Note.append(context.getOptions().get("file"), change);
                } catch (IOException failure) {
                    throw new UncheckedIOException(failure);
                }
            }
        };
    }
}
