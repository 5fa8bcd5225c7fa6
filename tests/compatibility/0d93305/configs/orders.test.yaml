tests:
  - name: an order gets its total, and loses the email
    input:
      key: o-1
      value:
        order_id: o-1
        customer: {id: 7, email: a@example.com}
        items: [{qty: 2, price_cents: 250}]
    expect:
      sinks:
        reporting:
          - order_id: o-1
            customer: {id: 7}
            customer_id: 7
            items: [{qty: 2, price_cents: 250}]
            total_cents: 500
        archive:
          - {order_id: o-1, customer: {id: 7}, items: [{qty: 2, price_cents: 250}], total_cents: 500}
  - name: a test order is dropped
    input: {key: o-1, value: {order_id: o-1, status: test}}
    expect: {dropped: true}
  - name: an order without an id is a dead letter
    input: {value: {status: paid}}
    expect: {dead_letter: script_error, message: no order_id}
  - name: so is what is not JSON
    input: {value: "{oops"}
    expect: {dead_letter: invalid_json}
