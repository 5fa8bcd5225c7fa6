// Apache Iceberg's own code, on loopback: its reference REST catalog under /v1, and under /engine
// what a query engine would do to a table of any catalog. Arguments: a port and a folder.

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.ExpressionParser;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.apache.iceberg.types.Types;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

public class IcebergReference {
  static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] arguments) throws Exception {
    String folder = arguments[1];
    Map<String, String> settings =
        Map.of(
            "type", "jdbc",
            "uri", "jdbc:sqlite:" + folder + "/catalog.db",
            "clients", "1",
            "warehouse", "file://" + folder + "/warehouse",
            "io-impl", "org.apache.iceberg.io.ResolvingFileIO",
            "s3.path-style-access", "true");
    ServletContextHandler routes = new ServletContextHandler();
    routes.addServlet(new ServletHolder(new Engine()), "/engine/*");
    routes.addServlet(
        new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(open(settings)))), "/*");
    Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    server.setHandler(routes);
    server.start();
    server.join();
  }

  static Catalog open(Map<String, String> settings) {
    Configuration hadoop = new Configuration();
    // Without checksum files, which other writers do not make.
    hadoop.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
    return CatalogUtil.buildIcebergCatalog("test", settings, hadoop);
  }

  static class Engine extends HttpServlet {
    private final Map<JsonNode, Catalog> catalogs = new HashMap<>();

    @Override
    protected void doPost(HttpServletRequest request, HttpServletResponse response)
        throws IOException {
      JsonNode asked = JSON.readTree(request.getInputStream());
      Table table =
          catalog(asked.get("catalog")).loadTable(TableIdentifier.parse(asked.get("table").asText()));
      Object answer =
          switch (request.getPathInfo()) {
            case "/scan" -> scan(table, asked.get("filter"));
            case "/append" -> append(table, asked.get("row"));
            case "/compact" -> compact(table);
            case "/expire" -> expire(table);
            default -> throw new IllegalArgumentException(request.getPathInfo());
          };
      JSON.writeValue(response.getOutputStream(), answer);
    }

    private synchronized Catalog catalog(JsonNode properties) {
      Map<String, String> settings = new HashMap<>(Map.of("type", "rest"));
      properties.properties().forEach(each -> settings.put(each.getKey(), each.getValue().asText()));
      return catalogs.computeIfAbsent(properties, key -> open(settings));
    }
  }

  static Object scan(Table table, JsonNode filter) throws IOException {
    Expression where =
        filter == null
            ? Expressions.alwaysTrue()
            : ExpressionParser.fromJson(filter.toString(), table.schema());
    List<Object> rows = new ArrayList<>();
    try (var records = IcebergGenerics.read(table).where(where).build()) {
      records.forEach(record -> rows.add(plain(record)));
    }
    List<String> files = new ArrayList<>();
    try (var tasks = table.newScan().filter(where).planFiles()) {
      tasks.forEach(task -> files.add(task.file().location()));
    }
    return Map.of("rows", rows, "files", files);
  }

  // Sets the row's top-level fields of the type long.
  static Object append(Table table, JsonNode row) throws IOException {
    Record record = GenericRecord.create(table.schema());
    row.properties().forEach(each -> record.setField(each.getKey(), each.getValue().asLong()));
    var append = table.newAppend();
    write(table, List.of(record)).forEach(append::appendFile);
    append.commit();
    return true;
  }

  static Object compact(Table table) throws IOException {
    if (table.currentSnapshot() == null) return false;
    long snapshot = table.currentSnapshot().snapshotId();
    RewriteFiles rewrite = table.newRewrite().validateFromSnapshot(snapshot);
    List<Record> rows = new ArrayList<>();
    try (var tasks = table.newScan().useSnapshot(snapshot).planFiles();
        var records = IcebergGenerics.read(table).useSnapshot(snapshot).build()) {
      for (FileScanTask task : tasks) rewrite.deleteFile(task.file());
      records.forEach(rows::add);
    }
    if (rows.isEmpty()) return false;
    write(table, rows).forEach(rewrite::addFile);
    rewrite.commit();
    return true;
  }

  // Also deletes the files that only those snapshots had.
  static Object expire(Table table) {
    table.expireSnapshots().expireOlderThan(System.currentTimeMillis()).retainLast(1).commit();
    return true;
  }

  static List<DataFile> write(Table table, List<Record> rows) throws IOException {
    Map<PartitionKey, List<Record>> byPartition = new HashMap<>();
    for (Record row : rows) {
      PartitionKey key = new PartitionKey(table.spec(), table.schema());
      key.partition(new InternalRecordWrapper(table.schema().asStruct()).wrap(row));
      byPartition.computeIfAbsent(key, unused -> new ArrayList<>()).add(row);
    }
    List<DataFile> files = new ArrayList<>();
    for (var each : byPartition.entrySet()) {
      String location = table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet");
      DataWriter<Record> writer =
          Parquet.writeData(table.io().newOutputFile(location))
              .forTable(table)
              .withPartition(each.getKey())
              .createWriterFunc(GenericParquetWriter::create)
              .build();
      try (writer) {
        each.getValue().forEach(writer::write);
      }
      files.add(writer.toDataFile());
    }
    return files;
  }

  // Bytes become hexadecimal, a map a list of pairs, and decimals and times their usual text.
  static Object plain(Object value) {
    if (value instanceof Record record) {
      Map<String, Object> fields = new LinkedHashMap<>();
      for (Types.NestedField field : record.struct().fields())
        fields.put(field.name(), plain(record.getField(field.name())));
      return fields;
    }
    if (value instanceof List<?> list) return list.stream().map(each -> plain(each)).toList();
    if (value instanceof Map<?, ?> map) {
      return map.entrySet().stream()
          .map(each -> new Object[] {plain(each.getKey()), plain(each.getValue())})
          .toList();
    }
    if (value instanceof ByteBuffer buffer) {
      byte[] bytes = new byte[buffer.remaining()];
      buffer.duplicate().get(bytes);
      return plain(bytes);
    }
    if (value instanceof byte[] bytes) return HexFormat.of().formatHex(bytes);
    if (value instanceof BigDecimal decimal) return decimal.toPlainString();
    boolean isJson = value == null || value instanceof Number || value instanceof Boolean;
    return isJson ? value : value.toString();
  }
}
