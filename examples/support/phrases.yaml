# Classifies the same tickets as task.yaml without any keyword or pattern: each class has only a few phrases.
# Fitting finds the tickets whose meaning is closest to the phrases, and the model learns from those.
name: support-phrases

input:
  text: body
  id: ticket

classes: [billing, outage, account, delivery]

lfs:
  - name: billing_phrases
    label: billing
    similar_to: [I was charged the wrong amount, Please refund my payment, I have a question about my invoice]
  - name: outage_phrases
    label: outage
    similar_to: [The service is down, Nothing loads and we get errors, The system has stopped responding]
  - name: account_phrases
    label: account
    similar_to: [I cannot sign in to my account, Please reset my password, How do I change my profile settings]
  - name: delivery_phrases
    label: delivery
    similar_to: [My package has not arrived, Where is my order, The box was damaged in shipping]
