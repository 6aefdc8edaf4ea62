import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** The columns of the rows between two SQL operators, each by what it is made of. So an alias can change, and a meaning cannot. */
final class Columns {
    static final class Column {
        String name;
        /** A digest of the expression that gives it, over the tables' columns. */
        String exact;
        /** The tables' columns that it is computed from, and its type. */
        final Set origins = new TreeSet();
        String type = "";

        String rough() {
            return origins + type;
        }
    }

    private final List all = new ArrayList();

    static Columns ofTable(String table, String fields, List types) {
        Columns columns = new Columns();
        for (Object name : split(fields)) {
            Column column = columns.add((String) name, table + "." + name, types);
            column.origins.add(column.exact);
        }
        return columns;
    }

    private Column add(String name, String exact, List types) {
        Column column = new Column();
        column.name = name;
        column.exact = exact;
        if (all.size() < types.size()) column.type = (String) types.get(all.size());
        all.add(column);
        return column;
    }

    /** A union has the names of its first branch. */
    Columns union(Columns other) {
        Columns both = new Columns();
        for (int n = 0; n < Math.min(all.size(), other.all.size()); n++) {
            Column one = (Column) all.get(n);
            Column two = (Column) other.all.get(n);
            String exact = one.exact.compareTo(two.exact) < 0 ? one.exact + "|" + two.exact : two.exact + "|" + one.exact;
            Column column = both.add(one.name, exact, Collections.emptyList());
            column.type = one.type;
            column.origins.addAll(one.origins);
            column.origins.addAll(two.origins);
        }
        return both;
    }

    /** In a join, the planner numbers a name that is taken. */
    Columns beside(Columns right) {
        Columns both = new Columns();
        both.all.addAll(all);
        for (Object each : right.all) {
            Column column = (Column) each;
            String name = column.name;
            for (int n = 0; both.named(name) != null; n++) name = column.name + n;
            Column copy = both.add(name, "right " + column.exact, Collections.emptyList());
            copy.type = column.type;
            for (Object origin : column.origins) copy.origins.add("right " + origin);
        }
        return both;
    }

    private Column named(String name) {
        for (Object each : all) {
            if (((Column) each).name.equals(name)) return (Column) each;
        }
        return null;
    }

    /** The columns that an operator gives. One without a select list passes its input on. */
    Columns after(Map attributes, List types) throws Exception {
        Columns out = new Columns();
        if (attributes.containsKey("projects")) return expanded(types);
        if (!attributes.containsKey("select")) out.all.addAll(all);
        for (Object item : split((String) attributes.get("select"))) {
            String expression = expressionOf((String) item);
            String alias = expression.equals(item) ? expression : ((String) item).substring(expression.length() + 4);
            Column same = named(expression);
            for (Object name : split(alias.replaceAll("^\\((.*)\\)$", "$1"))) {
                String part = alias.startsWith("(") ? " " + split(alias.substring(1, alias.length() - 1)).indexOf(name) : "";
                Column column = out.add((String) name, same == null ? Operator.digest(exact(expression) + part) : same.exact, types);
                if (same == null) substitute(expression, true, column.origins);
                else column.origins.addAll(same.origins);
                if (column.origins.isEmpty()) column.origins.add(column.exact);
            }
        }
        return out;
    }

    /** Grouping sets add a column that numbers them. */
    private Columns expanded(List types) {
        Columns out = new Columns();
        out.all.addAll(all);
        out.add("$e", "$e", types).origins.add("$e");
        return out;
    }

    /**
     * An operator's attributes over the tables' columns. Keys and conditions always count exactly. Unless all is to, a value
     * that is only computed counts by its origins, so that a corrected formula keeps its sum.
     */
    String meaningOf(Map attributes, boolean isExact) {
        StringBuilder meaning = new StringBuilder();
        for (Object name : attributes.keySet()) {
            String value = (String) attributes.get(name);
            // These name the sink's columns, or say only how Flink does the work.
            if (((String) name).matches("fields|pk|stateTtlHints")) continue;
            meaning.append(name).append('=').append(name.equals("select") ? selected(value, isExact) : exact(value)).append(';');
        }
        return meaning.toString();
    }

    private String selected(String list, boolean isExact) {
        List exact = new ArrayList();
        List rough = new ArrayList();
        for (Object item : split(list)) {
            exact.add(exact(expressionOf((String) item)));
            rough.add(substitute(expressionOf((String) item), false, new HashSet()));
        }
        return choose(isExact ? exact : rough, exact);
    }

    /** Values that are roughly alike could change places unseen. */
    private static String choose(List rough, List exact) {
        return (new HashSet(rough).size() < new HashSet(exact).size() ? exact : rough).toString();
    }

    /** For an operator that keeps these rows. */
    String origins() {
        List rough = new ArrayList();
        for (Object each : all) rough.add(((Column) each).rough());
        return choose(rough, exact());
    }

    List exact() {
        List exact = new ArrayList();
        for (Object each : all) exact.add(((Column) each).exact + ((Column) each).type);
        return exact;
    }

    String exact(String expression) {
        return substitute(expression, true, new HashSet());
    }

    /** Puts meanings in the place of names, and collects the origins of those. */
    private String substitute(String text, boolean isExact, Set origins) {
        StringBuilder result = new StringBuilder();
        for (int at = 0; at < text.length(); ) {
            Column column = at > 0 && isInName(text.charAt(at - 1)) ? null : columnAt(text, at);
            int end = column == null ? endOfToken(text, at) : at + column.name.length();
            if (column == null) result.append(text, at, end);
            else result.append('{').append(isExact ? column.exact + column.type : column.rough()).append('}');
            if (column != null) origins.addAll(column.origins);
            at = end;
        }
        return result.toString();
    }

    /** The longest name that stands there, and is no function and no attribute. */
    private Column columnAt(String text, int at) {
        Column longest = null;
        for (Object each : all) {
            Column column = (Column) each;
            int end = at + column.name.length();
            if (!text.startsWith(column.name, at) || (longest != null && longest.name.length() >= column.name.length())) continue;
            if (end == text.length() || !(isInName(text.charAt(end)) || text.charAt(end) == '(' || text.charAt(end) == '=')) longest = column;
        }
        return longest;
    }

    private static boolean isInName(char character) {
        return Character.isLetterOrDigit(character) || character == '_' || character == '$';
    }

    /** A string is one token. The planner also writes a window as {@code 'w$}, with no second quote. */
    private static int endOfToken(String text, int at) {
        int close = text.charAt(at) == '\'' && !text.startsWith("'w$", at) ? text.indexOf('\'', at + 1) : -1;
        return Math.max(close, at) + 1;
    }

    /** The places of a separator outside all brackets and strings. */
    private static List placesOf(String separator, String text) {
        List places = new ArrayList();
        for (int at = 0, depth = 0; at < text.length(); at = endOfToken(text, at)) {
            if ("([{".indexOf(text.charAt(at)) >= 0) depth++;
            else if (")]}".indexOf(text.charAt(at)) >= 0) depth--;
            else if (depth == 0 && text.startsWith(separator, at)) places.add(Integer.valueOf(at));
        }
        return places;
    }

    static List split(String list) {
        List items = new ArrayList();
        if (list == null || list.isEmpty()) return items;
        int start = 0;
        for (Object place : placesOf(", ", list)) {
            items.add(list.substring(start, ((Integer) place).intValue()));
            start = ((Integer) place).intValue() + 2;
        }
        items.add(list.substring(start));
        return items;
    }

    private static String expressionOf(String item) {
        List places = placesOf(" AS ", item);
        return places.isEmpty() ? item : item.substring(0, ((Integer) places.get(places.size() - 1)).intValue());
    }

    /** From {@code groupBy=[k], select=[k, v]}. */
    static Map attributesOf(String description) {
        Map attributes = new LinkedHashMap();
        for (Object each : split(description)) {
            String[] parts = ((String) each).split("=", 2);
            attributes.put(parts[0], parts.length == 1 ? "" : parts[1].replaceFirst("(?s)^\\[(.*)\\]$", "$1"));
        }
        return attributes;
    }
}
